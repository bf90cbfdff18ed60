"""Decides which sampler each environment parameter has now."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from tf_trainers.curriculum.course import Course
from tf_trainers.settings import EnvironmentParameterSettings, MeasureType, Sampler
from tf_trainers.settings.parameters import ANY_BEHAVIOR

logger = logging.getLogger(__name__)


class Change(NamedTuple):
    """True when a lesson changed, so the games need the new samplers."""

    lesson_changed: bool = False
    must_reset: bool = False

    def __bool__(self) -> bool:
        return self.lesson_changed


_NO_CHANGE = Change()


class EnvironmentParameterManager:
    def __init__(self, settings: dict[str, EnvironmentParameterSettings] | None) -> None:
        self._courses = {name: Course(each.curriculum, each.first_lesson) for name, each in (settings or {}).items()}
        self._curricula = {name: course for name, course in self._courses.items() if len(course.lessons) > 1}
        self._warnings: set[str] = set()

    def samplers(self) -> dict[str, Sampler]:
        return {name: course.lesson.value for name, course in self._courses.items()}

    def lessons(self) -> dict[str, int]:
        return {name: course.number for name, course in self._courses.items()}

    def log_lessons(self) -> None:
        """Says where each parameter stands, as a run does at its start."""
        for name in self._courses:
            self._log_lesson(name)

    def observe(
        self, behavior_name: str, episode_rewards: np.ndarray, progress: float, elo: float | None = None
    ) -> Change:
        """Moves each parameter on by at most one lesson.

        episode_rewards: [N] totals of the episodes that ended since the last call; N may be 0.
        progress: the behavior's step as a share of its max_steps.  elo: None without self-play.
        """
        change = _NO_CHANGE
        for name, course in self._curricula.items():
            criteria = course.criteria
            if criteria is None or criteria.behavior not in (behavior_name, ANY_BEHAVIOR):
                continue
            if criteria.measure == MeasureType.ELO and elo is None:
                self._warn_once(
                    f"Parameter '{name}' cannot leave lesson '{course.lesson.name}': its measure is elo, but "
                    f"'{behavior_name}' has no rating. Give that behavior self_play, or choose another measure."
                )
            if course.is_passed_after(episode_rewards, progress, elo):
                course.begin(course.number + 1)
                self._log_lesson(name)
                change = Change(True, change.must_reset or criteria.require_reset)
        return change

    def check_behaviors(self, known_names: Iterable[str]) -> None:
        """Warns of lessons that wait for some other behavior. It is no error, since a behavior may appear late."""
        known = sorted(known_names)
        for name, course in self._curricula.items():
            awaited = {criteria.behavior for criteria in course.criteria_ahead()}
            for behavior in sorted(awaited - {*known, ANY_BEHAVIOR}):
                self._warn_once(
                    f"The curriculum of parameter '{name}' waits for the behavior '{behavior}', and cannot advance "
                    f"without it. The game has: {', '.join(known) or 'none'}. Check completion_criteria.behavior."
                )

    def state(self) -> dict[str, Any]:
        """JSON data, by parameter."""
        return {name: course.state() for name, course in self._courses.items()}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Takes what `state` gave, bare lesson numbers by parameter, or the contents of a training_status.json."""
        for name, course in self._courses.items():
            saved = _saved_entry(state, name, course)
            number, last = saved.get("lesson_num", 0), len(course.lessons) - 1
            if not isinstance(number, int) or number < 0:
                logger.warning("The saved lesson of parameter '%s' is damaged (%r), and is ignored.", name, number)
            elif number > last:
                logger.warning(
                    f"Parameter '{name}' was saved in lesson {number}, but its curriculum now ends at lesson {last}. "
                    "It resumes there."
                )
                course.begin(last)
            elif number >= course.number:  # A later first lesson, as from --lesson, wins.
                course.begin(number)
                course.restore_results(saved)

    def _log_lesson(self, name: str) -> None:
        lesson = self._courses[name].lesson
        logger.info("Parameter '%s' is in lesson '%s' and has value '%s'.", name, lesson.name, lesson.value)

    def _warn_once(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            logger.warning("%s", message)


def _saved_entry(state: Mapping[str, Any], parameter: str, course: Course) -> Mapping[str, Any]:
    # The status file of 0.17 has a lesson for each behavior, not for each parameter.
    for key in [parameter, *(criteria.behavior for criteria in course.criteria_ahead())]:
        entry = state.get(key, {})
        if not isinstance(entry, Mapping):
            return {"lesson_num": entry}
        if "lesson_num" in entry:
            return entry
    return {}
