from collections.abc import Mapping, Sequence

import numpy as np

from mlagents.trainers.adapter import Adapter
from mlagents.trainers.training_status import GlobalTrainingStatus
from tf_trainers import curriculum
from tf_trainers.settings import EnvironmentParameterSettings, Sampler


class EnvironmentParameterManager(Adapter):
    NEVER_CALLED = ("get_current_samplers", "update_lessons")
    INSTEAD = "Describe the lessons in the settings, or call env_manager.set_env_parameters from advance()."

    def __init__(
        self, settings: dict[str, EnvironmentParameterSettings] | None = None, run_seed: int = -1, restore: bool = False
    ) -> None:
        """Samplers without a seed follow the run's."""
        self.settings = settings or {}
        self.core = curriculum.EnvironmentParameterManager(settings)  # During a run, the run's own.
        if restore:
            self.core.restore(GlobalTrainingStatus.saved_state)

    def get_current_samplers(self) -> dict[str, Sampler]:
        return self.core.samplers()

    def get_current_lesson_number(self) -> dict[str, int]:
        return self.core.lessons()

    def get_minimum_reward_buffer_size(self, behavior_name: str) -> int:
        criteria = [lesson.completion_criteria for each in self.settings.values() for lesson in each.curriculum]
        return max([1, *(each.min_lesson_length for each in criteria if each and each.behavior == behavior_name)])

    def update_lessons(
        self,
        trainer_steps: Mapping[str, int],
        trainer_max_steps: Mapping[str, int],
        trainer_reward_buffer: Mapping[str, Sequence[float]],
    ) -> tuple[bool, bool]:
        """Each buffer has its newest reward first. Says whether a lesson changed, and whether to reset for it."""
        # The buffers hold episodes that earlier calls have seen, which must not count twice.
        self.core.restore({name: state | {"rewards": []} for name, state in self.core.state().items()})
        changes = [
            self.core.observe(name, np.array(trainer_reward_buffer[name])[::-1], step / trainer_max_steps[name])
            for name, step in trainer_steps.items()
        ]
        return any(changes), any(change.must_reset for change in changes)
