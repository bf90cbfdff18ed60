"""Makes each file operation of a save fail, in turn. The run has to go on, with nothing lost or damaged."""

import argparse
import errno
import json
import resource
import signal
import tempfile
from pathlib import Path
from typing import Any

from faults import checks
from faults.runs import SETUPS, file_operations, leave_uncompiled, require, run_folder, train_in
from tf_trainers.saving import keeping

_FULL_AT_BYTES = 100  # So that a write is cut off part of the way.


class Saboteur:
    """Spoils the first operation of one save, the second of the next, and so on until a save has no more.

    full: from that operation until the save is over, the kernel refuses to let any file grow, so the writes of
    TensorFlow and HDF5 fail too. Otherwise that one operation fails.
    """

    def __init__(self, full: bool) -> None:
        self.spoiled: list[str] = []
        self.saving = False
        self._full, self._left = full, 0
        self._limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def begin_save(self) -> None:
        self.saving, self._left = True, len(self.spoiled) + 1

    def react(self, operation: str) -> None:
        self._left -= self.saving
        if self.saving and self._left == 0:
            self.spoiled.append(operation)
            if not self._full:
                raise OSError(errno.EIO, "Input/output error")
            resource.setrlimit(resource.RLIMIT_FSIZE, (_FULL_AT_BYTES, self._limits[1]))

    def end_save(self) -> bool:
        """Returns whether it was spoiled."""
        self.saving = False
        resource.setrlimit(resource.RLIMIT_FSIZE, self._limits)
        return self._left <= 0


def spoil_saves(place: Path, setup: str, full: bool) -> list[str]:
    """Returns the operations that were made to fail."""
    saboteur, clean_saves, newest = Saboteur(full), 3, 0
    done = False

    class Sabotaged:
        def write_checkpoint(self: Any, occasion: Any) -> None:
            if self.saves >= clean_saves and not done:
                saboteur.begin_save()
            super().write_checkpoint(occasion)  # type: ignore[misc]
            self.status()  # Waits for the models, so that every save has its operations in the same order.

        def act_with(self: Any, *arguments: Any) -> Any:
            nonlocal newest, done
            if saboteur.saving:  # The status and the other records have been written by now.
                done = not saboteur.end_save()
                checks.require_whole_checkpoints(place)
                require(checks.newest_step(place) >= max(newest, 1), f"Lost after {saboteur.spoiled[-1]}.")
                newest = checks.newest_step(place)
                if done:
                    signal.raise_signal(signal.SIGTERM)
            return super().act_with(*arguments)  # type: ignore[misc]

    with file_operations(run_folder(place), saboteur.react):
        try:
            train_in(place, setup, mixin=Sabotaged)
        finally:
            saboteur.end_save()
    require(done, "The run ended before every operation had had its turn.")
    checks.require_matching_records(place)
    return saboteur.spoiled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--setups", nargs="+", choices=SETUPS, default=list(SETUPS))
    parser.add_argument("--faults", nargs="+", choices=("full", "once"), default=["full", "once"])
    arguments = parser.parse_args()
    leave_uncompiled()
    keeping._merit = lambda stem: (0, stem.step)  # Each is the best so far, so each save has all its parts.
    survived = {}
    for setup in arguments.setups:
        for fault in arguments.faults:
            with tempfile.TemporaryDirectory() as place:
                survived[f"{setup}, {fault}"] = len(spoil_saves(Path(place), setup, fault == "full"))
    print(json.dumps(survived))


if __name__ == "__main__":
    main()
