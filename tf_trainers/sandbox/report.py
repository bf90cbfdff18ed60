"""The game's own account of a run, against which a trainer's claims can be checked."""

import json
import os
import time
from dataclasses import dataclass, field
from pathlib import Path


class BreachError(Exception):
    """The trainer did something that makes a Unity game throw or give up."""


@dataclass
class GameReport:
    arguments: list[str]
    seed: int = 0
    steps: int = 0  # Decisions of agents. Every list below is dated by this count.
    exchanges: int = 0
    resets: int = 0
    breaches: dict[str, int] = field(default_factory=dict)
    parameters: list[tuple[int, str, float | str]] = field(default_factory=list)
    draws: dict[str, list[float]] = field(default_factory=dict)
    engine: dict[str, float] = field(default_factory=dict)
    episodes: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    clock: list[tuple[int, float]] = field(default_factory=list)

    def breach(self, what: str) -> None:
        self.breaches[what] = self.breaches.get(what, 0) + 1

    def read_clock(self) -> None:
        if not self.clock or self.steps >= self.clock[-1][0] + 250:
            self.clock.append((self.steps, time.time()))

    def write(self, folder: Path, ending: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"{os.getpid()}.tmp"
        draft.write_text(json.dumps({"ending": ending, "cpu_seconds": time.process_time(), **vars(self)}))
        draft.replace(draft.with_suffix(".json"))
