"""A curriculum that the script itself advances. The trainer's own are in `tf_trainers.curriculum`."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mlagents_envs.exception import UnityEnvironmentException

_KEYS = "parameters", "measure", "thresholds", "min_lesson_length", "signal_smoothing"


class Curriculum:
    def __init__(self, location: str | os.PathLike[str] | None, default_reset_parameters: Mapping[str, float]) -> None:
        self.data = None if location is None else _read(Path(location), default_reset_parameters)
        self.measure = self.measure_type = self.data["measure"] if self.data else None
        self.max_lesson_number = len(self.data["thresholds"]) if self.data else 0
        self.smoothing_value = 0.0
        self.set_lesson_number(0)

    @property
    def get_lesson_number(self) -> int:
        return self.lesson_number

    def set_lesson_number(self, value: int) -> None:
        self.lesson_number, self.lesson_length = self._clamped(value), 0

    def increment_lesson(self, progress: float | None) -> None:
        """Notes an episode, and moves on if `progress` has passed this lesson's threshold."""
        if not self.data or progress is None:
            return
        if self.data["signal_smoothing"]:
            progress = self.smoothing_value = 0.75 * progress + 0.25 * self.smoothing_value
        self.lesson_length += 1
        ready = self.lesson_number < self.max_lesson_number and self.lesson_length > self.data["min_lesson_length"]
        if ready and progress > self.data["thresholds"][self.lesson_number]:
            self.set_lesson_number(self.lesson_number + 1)

    def get_config(self, lesson: int | None = None) -> dict[str, float]:
        number = self.lesson_number if lesson is None else self._clamped(lesson)
        return {name: values[number] for name, values in self.data["parameters"].items()} if self.data else {}

    def _clamped(self, lesson: int) -> int:
        return min(max(lesson, 0), self.max_lesson_number)


def _read(path: Path, known: Mapping[str, float]) -> dict[str, Any]:
    try:
        data = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UnityEnvironmentException(f"The curriculum {path} cannot be read: {error}") from None
    if missing := [key for key in _KEYS if not isinstance(data, dict) or key not in data]:
        raise UnityEnvironmentException(f"The curriculum {path} lacks {', '.join(missing)}.")
    lessons = len(data["thresholds"]) + 1
    for name, values in data["parameters"].items():
        if known and name not in known:
            raise UnityEnvironmentException(f"The curriculum {path} sets {name!r}, which the game does not have.")
        if len(values) != lessons:
            raise UnityEnvironmentException(f"In {path}, {name!r} has {len(values)} values for {lessons} lessons.")
    return data
