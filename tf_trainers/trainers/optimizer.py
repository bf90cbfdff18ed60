"""What every algorithm's optimizer has: the source of `tf.train` optimizers, reward signals and schedules."""

from typing import Any

import numpy as np

from tf_trainers.cloning import BCModule
from tf_trainers.experience.steps import Steps
from tf_trainers.graph.tensorflow import Tensor, v1
from tf_trainers.hooks import hook, is_replaced
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.rewards import create_reward_signal
from tf_trainers.settings import ScheduleType, TrainerSettings


def scheduled(schedule: ScheduleType, start: float, floor: float, progress: float) -> float:
    """The value after a share `progress` of max_steps. One that starts below its floor stays there."""
    if schedule == ScheduleType.CONSTANT:
        return start
    return start + (min(floor, start) - start) * min(progress, 1.0)


class TFOptimizer:
    """Adds to its policy's graph all that only learning needs."""

    def __init__(self, policy: TFPolicy, settings: TrainerSettings) -> None:
        self.policy, self.settings, self.session = policy, settings, policy.session
        self.sequence_length = policy.sequence_length(settings.network_settings)
        with self.session.building():
            self.learning_rate = self.session.add_knob("learning_rate", settings.hyperparameters.learning_rate)
            self.reward_signals = {
                kind.value: create_reward_signal(kind, policy, signal, self.create_optimizer_op)
                for kind, signal in settings.reward_signals.items()
            }
            self.bc_module: BCModule | None = None
            if cloning := settings.behavioral_cloning:
                self.bc_module = BCModule(
                    policy, cloning, settings.hyperparameters, self.sequence_length, self.create_optimizer_op
                )

    @classmethod
    @hook
    def create_optimizer_op(cls, learning_rate: Tensor, name: str = "Adam") -> Any:
        """The only source of the optimizers that train. Override it to train with another `tf.train` optimizer."""
        return v1.train.AdamOptimizer(learning_rate=learning_rate, name=name)

    @property
    def uses_plain_adam(self) -> bool:
        return not is_replaced(self.create_optimizer_op)

    def rewards(self, steps: Steps, rows: np.ndarray | None = None) -> np.ndarray:
        """[rows, signals]: what each signal pays now, by default for every row."""
        rows = np.arange(steps.rows) if rows is None else rows
        return np.stack([signal.rewards(steps, rows) for signal in self.reward_signals.values()], axis=1)

    def finish_update(self) -> dict[str, float]:
        """Waits for any part of the last update that went on during play, and returns its statistics."""
        return {}

    def set_learning_rate(self, step: int) -> dict[str, float]:
        hyperparameters = self.settings.hyperparameters
        rate = scheduled(
            hyperparameters.learning_rate_schedule, hyperparameters.learning_rate, 1e-10, self.progress(step)
        )
        self.session.write({"learning_rate": rate})
        return {"Policy/Learning Rate": rate}

    def progress(self, step: int) -> float:
        return step / max(self.settings.max_steps, 1)
