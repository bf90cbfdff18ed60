"""One parameter's way through its lessons."""

from collections import deque
from collections.abc import Mapping
from statistics import fmean
from typing import Any

import numpy as np

from tf_trainers.settings import CompletionCriteriaSettings, Lesson, MeasureType

_SMOOTHING = 0.25  # The weight of earlier measurements in the smoothed reward.


class Course:
    """The current lesson, and the results seen during it. Nothing carries over from one lesson to the next."""

    def __init__(self, lessons: list[Lesson], number: int) -> None:
        self.lessons = lessons
        self.begin(number)

    def begin(self, number: int) -> None:
        self.number = number
        self.lesson = self.lessons[number]
        is_last = number == len(self.lessons) - 1
        self.criteria = None if is_last else self.lesson.completion_criteria
        window = max(1, self.criteria.min_lesson_length if self.criteria else 0)
        self._rewards: deque[float] = deque(maxlen=window)
        self._reward: float | None = None  # The latest measurement, smoothed if the lesson asks.

    def criteria_ahead(self) -> list[CompletionCriteriaSettings]:
        return [lesson.completion_criteria for lesson in self.lessons[self.number : -1] if lesson.completion_criteria]

    def is_passed_after(self, episode_rewards: np.ndarray, progress: float, elo: float | None) -> bool:
        """Takes in the episodes that just ended, if any, and says whether the lesson is complete."""
        criteria = self.criteria
        if criteria is None:
            return False
        self._rewards.extend(map(float, episode_rewards))
        if len(self._rewards) < criteria.min_lesson_length:
            return False
        if criteria.measure == MeasureType.PROGRESS:
            return progress > criteria.threshold
        if criteria.measure == MeasureType.ELO:
            return elo is not None and elo > criteria.threshold
        if not len(episode_rewards):
            return False
        reward = fmean(self._rewards)
        if criteria.signal_smoothing and self._reward is not None:
            reward = _SMOOTHING * self._reward + (1 - _SMOOTHING) * reward
        self._reward = reward
        return reward > criteria.threshold

    def state(self) -> dict[str, Any]:
        return {"lesson_num": self.number, "rewards": list(self._rewards), "smoothed_reward": self._reward}

    def restore_results(self, state: Mapping[str, Any]) -> None:
        self._rewards.extend(map(float, state.get("rewards", [])))
        smoothed = state.get("smoothed_reward")
        self._reward = None if smoothed is None else float(smoothed)
