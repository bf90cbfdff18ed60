"""Puts a run through each mishap, and checks how it ends, what it says and what it leaves."""

import argparse
import re
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from faults import checks
from faults.runs import (
    BEHAVIOR,
    SETUPS,
    Child,
    game_command,
    games_of,
    leave_uncompiled,
    require,
    require_no_games,
    run_folder,
    train_in,
    wait_until,
)
from tf_trainers.file_names import BEST, DAMAGED
from tf_trainers.saving.stems import stems_in
from tf_trainers.unity import ports

_TRAINING = "Step: 200."
_FAILS_AT = 1500  # Past the first copy of the sound weights.
_RARE_SAVES = {"checkpoint_interval": 10**6}  # So that only the ending can have saved.


@contextmanager
def run(
    place: Path, setup: str, *, code: int, says: str, set_aside: Collection[Path] = (), **options: Any
) -> Iterator[Child]:
    """After the block the run has to end with that exit code and that message, and with its work saved."""
    options["changes"] = _RARE_SAVES | options.get("changes", {})
    with Child(partial(train_in, place, setup, **options), place / "output.txt") as child:
        yield child
        require(child.exit_code() == code and says in child.output(), f"Not {code}, {says!r}:\n{child.output()}")
    require_no_games(place)
    require(checks.newest_step(place), f"Nothing was saved:\n{child.output()}")
    checks.require_no_debris(place, set_aside)
    checks.require_matching_records(place)
    # In a child, so that this process never uses TensorFlow.
    with Child(partial(checks.require_whole_checkpoints, place), place / "check.txt") as check:
        require(check.exit_code() == 0, check.output())


def stopped_by(number: signal.Signals, place: Path, setup: str) -> None:
    """The signal comes again and again while the run saves."""
    with run(place, setup, code=0, says=f"interrupted by {number.name}") as child:
        child.wait_for(_TRAINING)
        while "Exported" not in child.output() and child.process.is_alive():
            child.send(number)
            time.sleep(0.02)


def kill_a_game(child: Child, place: Path) -> None:
    games_of(place)[0].kill()
    killed = time.monotonic()
    child.wait_for("crashed, with exit code -9")
    seconds = time.monotonic() - killed
    print(f"  the crash was named after {seconds:.1f} s")
    require(seconds < 2, "That is too late.")


def stopped_in_a_long_update(game_crashes: bool, place: Path, setup: str) -> None:
    """Left alone, the first update would take many minutes."""

    class Announcing:
        def update_policy(self, step: int) -> Mapping[str, float]:
            print("Updating.")
            return super().update_policy(step)  # type: ignore[misc]

    endless = {"steps_per_update": 0.0005} if setup == "sac" else {"num_epoch": 50_000}
    with run(place, setup, code=0, says="SIGTERM", changes={"hyperparameters": endless}, mixin=Announcing) as child:
        child.wait_for("Updating.")
        child.let_work(1)
        if game_crashes:
            kill_a_game(child, place)
        child.send(signal.SIGTERM)


def game_ends(option: str, code: int, says: str, place: Path, setup: str) -> None:
    with run(place, setup, code=code, says=says, game_options=[option, 600], max_lifetime_restarts=0):
        pass


def editor_stops(place: Path, setup: str) -> None:
    port = ports.free_port(ports.hosts_for("localhost"))
    with run(place, setup, code=0, says="The game was stopped", editor=True, base_port=port) as child:
        child.wait_for("Listening on port")
        editor = game_command(setup, "--mlagents-port", port, "--quit-after", 600)
        subprocess.run(editor, capture_output=True, timeout=120)


def game_is_restarted(hangs: bool, place: Path, setup: str) -> None:
    """One of two games fails, and the other has to train on."""

    class Announcing:
        def forget(self, game: int) -> None:
            print(f"Game {game} starts afresh.")
            super().forget(game)  # type: ignore[misc]

    # The same wait bounds a game's start, which takes seconds on a busy machine.
    options: dict[str, Any] = {"num_envs": 2, "timeout_wait": 15, "mixin": Announcing}
    with run(place, setup, code=0, says="Restarting game", **options) as child:
        child.wait_for("starts afresh")  # The second to connect. The first came before there was a trainer.
        child.wait_for(_TRAINING)
        before = len(child.output())
        if hangs:
            games_of(place)[0].suspend()
        else:
            kill_a_game(child, place)
        child.wait_for("Restarting game")
        meanwhile = child.output()[before:].partition("Restarting game")[0]
        require(not hangs or meanwhile.count("Step:") > 2, f"The other game stood still:\n{meanwhile}")
        is_back = wait_until(
            lambda: re.search(r"Restarting game (\d).*Game \1 starts.*Step:", child.output(), re.S), 60
        )
        require(is_back, f"The game did not come back:\n{child.output()}")
        child.send(signal.SIGTERM)


def update_fails(diverges: bool, place: Path, setup: str) -> None:
    """In the learner's thread, where the original would hang."""

    class Failing:
        def update_policy(self: Any, step: int) -> Mapping[str, float]:
            if step > _FAILS_AT and diverges:
                weights = self.policy.get_weights()
                self.policy.load_weights(
                    weights | {name: value * np.nan for name, value in weights.items() if value.dtype.kind == "f"}
                )
            elif step > _FAILS_AT:
                raise MemoryError
            return super().update_policy(step)  # type: ignore[misc]

    says = "diverged" if diverges else "ran out of memory"
    with run(place, setup, code=1, says=says, changes={"threaded": True}, mixin=Failing):
        pass


def intruders(place: Path, setup: str) -> None:
    """A second run under the same id, another on the same port, and a client that sends nonsense."""
    port = ports.free_port(ports.hosts_for("localhost"))
    with run(place, setup, code=0, says="SIGTERM", base_port=port) as child:
        child.wait_for(_TRAINING)
        rivals: dict[str, dict[str, Any]] = {
            "Another process": {},
            f"Port {port} is in use": {"run_id": "other", "base_port": port},
        }
        for says, flags in rivals.items():
            with Child(partial(train_in, place, setup, **flags), place / "second.txt") as second:
                require(second.exit_code() == 1 and says in second.output(), second.output())
        with socket.create_connection(("127.0.0.1", port)) as stray:
            stray.sendall(b"GET / HTTP/1.1\r\n\r\n")
            child.let_work(0.2)
        child.send(signal.SIGTERM)


def damaged_checkpoint(place: Path, setup: str) -> None:
    with run(place, setup, code=0, says="Exported", changes={"max_steps": 400, "checkpoint_interval": 200}):
        pass
    *_, before, newest = stems_in(run_folder(place) / BEHAVIOR)
    for file in (*run_folder(place).rglob(f"{newest.path.name}.ckpt.data*"), *run_folder(place).rglob("*.hdf5")):
        file.write_bytes(file.read_bytes()[:100])
    (run_folder(place) / "run_logs/training_status.json").write_text("{")
    changes = {"max_steps": 800, "checkpoint_interval": 200, "keep_checkpoints": 1}
    kept = newest.path.parent / DAMAGED / newest.path.name
    set_aside = kept, kept.parent / BEST / kept.name
    with run(place, setup, code=0, says=f"Taking {before.path.name} instead", set_aside=set_aside, changes=changes):
        pass
    require([stem.path for stem in stems_in(kept.parent)] == [kept], "The damaged checkpoint was not kept.")


MISHAPS: dict[str, Callable[[Path, str], None]] = {
    "sigint": partial(stopped_by, signal.SIGINT),
    "sigterm": partial(stopped_by, signal.SIGTERM),
    "sighup": partial(stopped_by, signal.SIGHUP),
    "long-update": partial(stopped_in_a_long_update, False),
    "editor-stops": editor_stops,
    "game-quits": partial(game_ends, "--quit-after", 0, "Saving, then exiting"),
    "game-crashes-for-good": partial(game_ends, "--crash-after", 1, "exit code 139"),
    "game-sends-nan": partial(game_ends, "--nan-after", 1, "sensor"),
    "game-crashes": partial(game_is_restarted, False),
    "game-crashes-in-update": partial(stopped_in_a_long_update, True),
    "game-hangs": partial(game_is_restarted, True),
    "divergence": partial(update_fails, True),
    "out-of-memory": partial(update_fails, False),
    "intruders": intruders,
    "damaged-checkpoint": damaged_checkpoint,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--setups", nargs="+", choices=SETUPS, default=list(SETUPS))
    parser.add_argument("--only", nargs="+", choices=MISHAPS, default=list(MISHAPS))
    arguments = parser.parse_args()
    leave_uncompiled()
    failures = 0
    for setup in arguments.setups:
        for name in arguments.only:
            with tempfile.TemporaryDirectory() as place:
                try:
                    MISHAPS[name](Path(place), setup)
                    print(f"{setup}, {name}: survived", flush=True)
                except AssertionError as problem:
                    failures += 1
                    print(f"{setup}, {name}: FAILED. {problem}", flush=True)
    raise SystemExit(failures)


if __name__ == "__main__":
    main()
