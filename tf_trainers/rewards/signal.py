"""What PPO and SAC know of a reward signal."""

from abc import ABC, abstractmethod

import numpy as np

from tf_trainers.experience.steps import Steps
from tf_trainers.graph.descent import OptimizerFactory
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.settings import RewardSignalSettings


class RewardSignal(ABC):
    """Made while the policy's session is building. Whatever it has to remember, it keeps in variables."""

    title: str  # As in TensorBoard's tags.
    stops_at_done = True  # Otherwise its value goes on past the end of an episode.

    def __init__(self, policy: TFPolicy, settings: RewardSignalSettings, create_optimizer_op: OptimizerFactory) -> None:
        self.gamma, self.strength = settings.gamma, settings.strength

    def rewards(self, steps: Steps, rows: np.ndarray) -> np.ndarray:
        """[len(rows)]: what the actions in these rows earn, times the strength. Closing rows earn 0."""
        return np.where(steps.acted[rows], self.strength * self.evaluate(steps, rows), 0).astype(np.float32)

    @abstractmethod
    def evaluate(self, steps: Steps, rows: np.ndarray) -> np.ndarray:
        """The unscaled rewards."""

    def update(self, steps: Steps, batches: np.ndarray) -> dict[str, float]:
        """Makes a gradient step on each minibatch of row numbers [steps, B]. Returns statistics by tag."""
        return {}


class ExtrinsicRewardSignal(RewardSignal):
    title = "Extrinsic"

    def evaluate(self, steps: Steps, rows: np.ndarray) -> np.ndarray:
        reward = steps.reward[rows] + steps.group_reward[rows]  # Some agents earn through their group alone.
        return reward + steps.mates.reward[rows] if steps.mates else reward
