"""Tries each thing that a run depends on, one at a time, so that a failure points at its cause."""

import os
import platform
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tf_trainers import __version__
from tf_trainers.errors import GameError, InstallError, UserError
from tf_trainers.games import Actions, Games, GameStopped, Records
from tf_trainers.installation import describe_clash
from tf_trainers.memory import total_memory
from tf_trainers.settings import EngineSettings, EnvironmentSettings, NetworkSettings
from tf_trainers.specs import ActionSpec, BehaviorId, BehaviorSpec, SensorSpec
from tf_trainers.unity import UnityGames, ports
from tf_trainers.unity.polled_server import open_server

_LIBRARIES = "numpy", "protobuf", "grpcio", "tf2onnx", "onnx", "onnxruntime", "tensorboard", "h5py"
_LEAST_FREE_BYTES = 10**9
_TICKS, _PLAY_SECONDS = 200, 10


class Finding(NamedTuple):
    subject: str
    ok: bool
    detail: str


def diagnose(results_dir: Path, env: EnvironmentSettings, engine: EngineSettings, play: bool) -> Iterator[Finding]:
    """`play` tries the game as well: the build at `env.env_path`, or else the editor."""
    yield _attempt("install", _check_install)
    yield (devices := _attempt("devices", _check_devices))
    if devices.ok:  # Otherwise TensorFlow does not load, and that has been said.
        yield _attempt("export", _check_export)
    yield _attempt("disk", lambda: _check_disk(results_dir))
    yield _attempt("ports", lambda: _check_ports(env))
    if play:
        yield _attempt("game", lambda: _check_game(env, engine))


def _attempt(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, True, check())
    except (UserError, OSError, GameStopped) as error:
        return Finding(subject, False, str(error))
    except Exception as error:  # Whatever is broken, the other checks still have something to say.
        return Finding(subject, False, f"{type(error).__name__}: {error}")


def _check_install() -> str:
    if clash := describe_clash():
        raise InstallError(clash)
    try:
        versions = ", ".join(f"{name} {metadata.version(name)}" for name in _LIBRARIES)
    except metadata.PackageNotFoundError as error:
        raise InstallError(f"{error.name} is missing. Run: pip install {error.name}") from error
    return f"tf-trainers {__version__}, Python {platform.python_version()}, {platform.platform()}\n{versions}"


def _check_devices() -> str:
    from tf_trainers.graph.devices import CPU, claim_gpu
    from tf_trainers.graph.function import Function
    from tf_trainers.graph.session import Session
    from tf_trainers.graph.tensorflow import tf

    with closing(Session(device=claim_gpu(None) or CPU)) as session:  # If a GPU or XLA does not work, this says so.
        Function(session, lambda matrix: [tf.matmul(matrix, matrix)])(np.eye(2, dtype=np.float32))
    gpus = tf.config.list_physical_devices("GPU")
    names = [tf.config.experimental.get_device_details(gpu).get("device_name", gpu.name) for gpu in gpus]
    return (
        f"TensorFlow {tf.__version__}, {os.cpu_count()} CPUs, {total_memory() / 1e9:.1f} GB of memory, "
        f"{', '.join(names) or 'no GPU'}"
    )


def _check_export() -> str:
    from tf_trainers.policy.architecture import Architecture
    from tf_trainers.policy.tf_policy import TFPolicy
    from tf_trainers.saving.export import check_exportable, export_model

    spec = BehaviorSpec((SensorSpec((4,)),), ActionSpec(branches=(3,)))
    architecture, package = Architecture.from_settings(NetworkSettings(hidden_units=8), spec), (3, 0, 0)
    check_exportable(architecture, package)
    with closing(TFPolicy(architecture, seed=0)) as policy, tempfile.TemporaryDirectory() as folder:
        export_model(architecture, policy.get_weights(), package, Path(folder, "model"), None)
    return "A small policy was written as ONNX, and the file gives the policy's own answers."


def _check_disk(results_dir: Path) -> str:
    folder = results_dir.absolute()
    existing = next(place for place in (folder, *folder.parents) if place.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise UserError(f"Cannot write in {existing}: {error.strerror}. Choose another --results-dir.") from error
    free = shutil.disk_usage(existing).free
    if free < _LEAST_FREE_BYTES:
        raise UserError(f"Only {free / 1e6:,.0f} MB are free for {folder}. Make room, or choose another --results-dir.")
    return f"{free / 1e9:,.1f} GB are free for {folder}."


def _check_ports(env: EnvironmentSettings) -> str:
    hosts = ports.hosts_for(env.listen_address)
    port = env.base_port or (ports.free_port(hosts) if env.env_path else ports.EDITOR_PORT)
    with closing(open_server()) as server:
        server.listen(hosts, port)
    return f"Port {port} can be opened on {' and '.join(hosts)}."


def _check_game(env: EnvironmentSettings, engine: EngineSettings) -> str:
    with tempfile.TemporaryDirectory() as logs, closing(UnityGames(env, engine, 0, Path(logs))) as games:
        games.start()
        return _play(games)


def _idle(spec: BehaviorSpec, decisions: Records) -> Actions:
    """Zeros, and in each branch the first choice that is allowed."""
    agents, branches = len(decisions.agent_id), spec.actions.branches
    discrete = np.zeros((agents, len(branches)), np.int32)
    for branch, (start, stop) in enumerate(spec.actions.branch_bounds):
        discrete[:, branch] = decisions.allowed[:, start:stop].argmax(axis=1)
    return Actions(np.zeros((agents, spec.actions.continuous), np.float32), discrete)


def _play(games: Games) -> str:
    while not (ticks := games.receive()):
        pass
    info, started, played = ticks[0].info, time.monotonic(), 0
    specs: dict[BehaviorId, BehaviorSpec] = {}
    while played < _TICKS and time.monotonic() - started < _PLAY_SECONDS:
        for tick in ticks:
            specs |= {team: report.spec for team, report in tick.reports.items()}
            actions = {team: _idle(spec, asking) for team, (spec, _, asking) in tick.reports.items() if asking}
            games.reply(tick.game, actions)
            played += 1
        ticks = games.receive()
    if not specs:
        raise GameError("The game runs, but no agent asked for a decision. An agent needs a Decision Requester.")
    speed = played / (time.monotonic() - started)
    lines = [f"Package {'.'.join(map(str, info.package))}, protocol {info.protocol}, {speed:,.0f} ticks a second"]
    for team, spec in sorted(specs.items()):
        lines.append(
            f"{team.name}, team {team.team}: sensors {[sensor.shape for sensor in spec.sensors]}, "
            f"{spec.actions.continuous} continuous actions, branches {list(spec.actions.branches)}"
        )
    return "\n".join(lines)
