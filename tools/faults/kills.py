"""Kills runs with SIGKILL again and again. Each resume checks what the kill before it left."""

import argparse
import itertools
import json
import os
import random
import signal
import tempfile
import zlib
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from faults import checks
from faults.runs import (
    SETUPS,
    Child,
    file_operations,
    leave_uncompiled,
    require,
    require_no_games,
    run_folder,
    train_in,
)
from tf_trainers.experience.replay import ReplayBuffer
from tf_trainers.experience.steps import concatenate
from tf_trainers.trainers import rl_trainer

_CHECKED = "The resume is sound."
_MOST_OPERATIONS = 130  # About those of a start and two saves.
_MOST_SECONDS = 1.2  # Of the victim's CPU time, which a busy machine does not stretch.


def fingerprint(replay: ReplayBuffer) -> str:
    if not replay.held:
        return "empty"
    steps = concatenate([part.steps for part in replay.contents()])
    return f"{replay.held} steps, {zlib.crc32(steps.obs[0].tobytes() + steps.reward.tobytes())}"


def resume_and_check(place: Path, setup: str, then: Callable[[], object] = lambda: None) -> None:
    expected = checks.newest_step(place)

    class Checked:
        checked = False

        def write_checkpoint(self: Any, occasion: Any) -> None:
            if setup == "sac":
                (place / f"replay-{self.step}.txt").write_text(fingerprint(self.replay))
            super().write_checkpoint(occasion)  # type: ignore[misc]

        def act_with(self: Any, *arguments: Any) -> Any:
            if not self.checked:
                self.checked = True
                require(self.step == expected, f"It resumed at step {self.step}, not {expected}.")
                if setup == "sac" and expected:
                    saved, loaded = (place / f"replay-{expected}.txt").read_text(), fingerprint(self.replay)
                    require(loaded == saved, f"The replay buffer is ({loaded}), and the checkpoint's was ({saved}).")
                checks.require_whole_checkpoints(place)
                checks.require_no_debris(place)
                checks.require_matching_records(place)
                print(_CHECKED)
                then()
            return super().act_with(*arguments)  # type: ignore[misc]

    train_in(place, setup, mixin=Checked)


def victim(place: Path, setup: str, last_operation: int | None, timed_saves: bool) -> None:
    numbers = itertools.count(1)

    def die_if_due(_operation: str) -> None:
        if next(numbers) == last_operation:
            os.kill(os.getpid(), signal.SIGKILL)

    if timed_saves:
        rl_trainer.AUTOSAVE_SECONDS = 0
    with file_operations(run_folder(place), die_if_due):
        resume_and_check(place, setup)


def kill_repeatedly(place: Path, setup: str, kills: int, rng: random.Random) -> Counter[str]:
    """One run from its very start. A last resume then ends in good order."""
    tally: Counter[str] = Counter()
    for _ in range(kills):
        before = checks.newest_step(place)
        # The moments between two renames are too short for a timer to hit, so half of the kills count operations.
        operation = rng.randint(1, _MOST_OPERATIONS) if rng.random() < 0.5 else None
        with Child(partial(victim, place, setup, operation, rng.random() < 0.25), place / "output.txt") as child:
            if operation is None:
                if rng.random() < 0.8:
                    child.wait_for(_CHECKED)
                child.let_work(rng.uniform(0, _MOST_SECONDS))
                child.process.kill()
            require(child.exit_code() == -signal.SIGKILL, f"The run ended by itself:\n{child.output()}")
            require("damaged" not in child.output() and "[ERROR]" not in child.output(), child.output())
        require_no_games(place)
        require(checks.newest_step(place) >= before, f"The checkpoint of step {before} is gone.")
        tally.update({"kills": 1, setup: 1, "before_the_first_checkpoint": not checks.newest_step(place)})
        try:
            checks.require_no_debris(place)
            checks.require_matching_records(place)
        except AssertionError, OSError:
            tally["left_a_save_half_done"] += 1
    stop = partial(signal.raise_signal, signal.SIGTERM)
    with Child(partial(resume_and_check, place, setup, stop), place / "output.txt") as child:
        require(child.exit_code() == 0 and _CHECKED in child.output(), child.output())
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20, help="they take turns among " + ", ".join(SETUPS))
    parser.add_argument("--kills", type=int, default=10, help="of each run")
    parser.add_argument("--first", type=int, default=0, help="the number, and seed, of the first run")
    arguments = parser.parse_args()
    leave_uncompiled()
    total: Counter[str] = Counter()
    for number in range(arguments.first, arguments.first + arguments.runs):
        with tempfile.TemporaryDirectory() as place:
            setup = list(SETUPS)[number % len(SETUPS)]
            total += kill_repeatedly(Path(place), setup, arguments.kills, random.Random(number))
    print(json.dumps(total))


if __name__ == "__main__":
    main()
