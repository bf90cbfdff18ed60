"""Tiny runs that save all the time, and the processes that they run in."""

import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from tf_trainers import controller, sandbox  # noqa: F401  (The first, so that no child has to import it.)
from tf_trainers.cli.reporting import errors_reported
from tf_trainers.graph.function import Function
from tf_trainers.run import train, unity_games
from tf_trainers.saving.export import writer  # noqa: F401  (So that no child has to import the converters.)
from tf_trainers.settings.layers import overlay
from tf_trainers.trainers.poca.trainer import POCATrainer
from tf_trainers.trainers.ppo.trainer import PPOTrainer
from tf_trainers.trainers.sac.trainer import SACTrainer

BEHAVIOR = "Bot"
_SMALL = {
    "max_steps": 100_000,
    "time_horizon": 16,
    "summary_freq": 100,
    "checkpoint_interval": 200,
    "keep_checkpoints": 2,
    "hyperparameters": {"batch_size": 32, "buffer_size": 128},
    "network_settings": {"hidden_units": 8, "num_layers": 1, "normalize": True},
}
_REPLAY = {"buffer_size": 2000, "steps_per_update": 50, "save_replay_buffer": True}
# The game, and what its behavior's settings add. Each setup has a curriculum as well.
SETUPS: dict[str, tuple[str, dict[str, Any]]] = {
    "ppo": ("pick", {"trainer_type": "ppo"}),
    "sac": ("pick", {"trainer_type": "sac", "hyperparameters": _REPLAY}),
    "self-play": ("duel", {"trainer_type": "ppo", "self_play": {"save_steps": 150, "team_change": 500, "window": 3}}),
    "poca": ("coop", {"trainer_type": "poca"}),
}
_LESSONS = [
    {
        "name": str(n),
        "value": n,
        "completion_criteria": {"measure": "progress", "behavior": BEHAVIOR, "threshold": 0.003 * (n + 1)},
    }
    for n in range(20)
]


def run_folder(place: Path) -> Path:
    return place / "run"


def game_command(setup: str, *options: object) -> list[str]:
    return sandbox.command("--game", SETUPS[setup][0], "--name", BEHAVIOR, "--protocol", "1.5.0", *options)


def train_in(
    place: Path,
    setup: str,
    game_options: Sequence[object] = (),
    changes: dict[str, Any] | None = None,
    mixin: type | None = None,
    editor: bool = False,
    **flags: Any,
) -> None:
    """Starts or resumes the run in `place`. `mixin` overrides methods of the trainer. With `editor` no game starts."""
    config = {
        "behaviors": {BEHAVIOR: overlay(overlay(_SMALL, SETUPS[setup][1]), changes or {})},
        "environment_parameters": {"height": {"curriculum": _LESSONS}},
    }
    classes = {"ppo": PPOTrainer, "sac": SACTrainer, "poca": POCATrainer}
    command = None if editor else game_command(setup, *game_options)
    usual: dict[str, Any] = {"results_dir": place, "run_id": "run", "auto_resume": True}
    usual["env_path"] = None if editor else "sandbox"
    train(
        config,
        games=partial(unity_games, command=command),
        trainer_classes={kind: type(cls.__name__, (mixin, cls), {}) for kind, cls in classes.items()} if mixin else {},
        **usual | flags,
    )


def leave_uncompiled() -> None:
    """For the rest of this process. Compiling would take longer than a short run lives."""
    Function.may_compile = False


class Child:
    """Runs `work` as a command would, in a fork of this process, which spares it the import of TensorFlow.

    This process must never have made a session, because a fork does not take its threads along.
    """

    def __init__(self, work: Callable[[], object], log: Path) -> None:
        self._log = log
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text("")
        self.process = multiprocessing.get_context("fork").Process(target=self._run, args=(work,))
        self.process.start()

    def output(self) -> str:
        return self._log.read_text(errors="replace")

    def wait_for(self, text: str) -> None:
        wait_until(lambda: text in self.output() or not self.process.is_alive(), 120)
        require(text in self.output(), f"The run never said {text!r}:\n{self.output()}")

    def let_work(self, cpu_seconds: float) -> None:
        times = psutil.Process(self.process.pid).cpu_times
        goal = sum(times()[:2]) + cpu_seconds
        wait_until(lambda: not self.process.is_alive() or sum(times()[:2]) >= goal, 120)

    def send(self, number: int) -> None:
        assert self.process.pid
        os.kill(self.process.pid, number)

    def exit_code(self) -> int | None:
        self.process.join(120)
        require(not self.process.is_alive(), f"The run hangs:\n{self.output()}")
        return self.process.exitcode

    def __enter__(self) -> Child:
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.kill()
        self.process.join()

    def _run(self, work: Callable[[], object]) -> None:
        sys.stdout = sys.stderr = open(self._log, "a", buffering=1)  # noqa: SIM115
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # This command itself may be under nohup.
        os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The games start faster.
        with errors_reported():
            work()


def games_of(place: Path) -> list[psutil.Process]:
    """A game's command line holds the path of its log, which no other run shares."""
    logs, processes = str(run_folder(place) / "run_logs" / "Player-"), psutil.process_iter(["cmdline"])
    return [each for each in processes if any(word.startswith(logs) for word in each.info["cmdline"] or ())]


def require_no_games(place: Path) -> None:
    require(wait_until(lambda: not games_of(place), 5), "A game outlived its trainer.")


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def require(condition: object, problem: str) -> None:
    if not condition:
        raise AssertionError(problem)


@contextmanager
def file_operations(folder: Path, react: Callable[[str], None]) -> Iterator[None]:
    """Calls `react` with a description just before Python creates, opens to write, renames or removes in `folder`."""
    watching = True

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        changes = writes or event in ("os.rename", "os.remove", "os.mkdir")
        if watching and changes and str(arguments[0]).startswith(str(folder)):
            react(f"{event} {Path(arguments[0]).name}")

    sys.addaudithook(audit)  # It can never be removed.
    try:
        yield
    finally:
        watching = False
