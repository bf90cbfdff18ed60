from typing import ClassVar, NamedTuple

import numpy as np

from mlagents.trainers.adapter import Adapter
from mlagents.trainers.buffer import AgentBuffer
from mlagents.trainers.policy.tf_policy import TFPolicy
from tf_trainers import rewards
from tf_trainers.settings import RewardSignalSettings, RewardSignalType
from tf_trainers.trainers.optimizer import TFOptimizer


class RewardSignalResult(NamedTuple):
    scaled_reward: np.ndarray
    unscaled_reward: np.ndarray


def _shared(name: str) -> property:
    return property(lambda self: getattr(self.core, name), lambda self, value: setattr(self.core, name, value))


class RewardSignal(Adapter):
    NEVER_CALLED = ("evaluate_batch", "prepare_update")
    INSTEAD = "A signal takes its gradient step in update(batch). For a reward of your own, wrap the BaseEnv."
    KIND: ClassVar[RewardSignalType]

    def __init__(self, policy: TFPolicy, settings: RewardSignalSettings) -> None:
        self.policy = policy
        with policy.core.session.building():
            self.core = rewards.create_reward_signal(self.KIND, policy.core, settings, TFOptimizer.create_optimizer_op)

    @staticmethod
    def around(core: rewards.RewardSignal, policy: TFPolicy) -> RewardSignal:
        """For a signal that an optimizer has made."""
        signal = object.__new__(NAME_TO_CLASS.get(core.title.lower(), RewardSignal))
        signal.core, signal.policy = core, policy
        signal.refuse_unused_overrides()
        return signal

    gamma, strength, use_terminal_states = map(_shared, ("gamma", "strength", "stops_at_done"))

    def evaluate_batch(self, mini_batch: AgentBuffer) -> RewardSignalResult:
        steps, rows = self.policy.to_steps(mini_batch)
        return RewardSignalResult(self.core.rewards(steps, rows), self.core.evaluate(steps, rows))

    def update(self, mini_batch: AgentBuffer) -> dict[str, float]:
        steps, rows = self.policy.to_steps(mini_batch)
        return self.core.update(steps, rows[None])


class ExtrinsicRewardSignal(RewardSignal):
    KIND = RewardSignalType.EXTRINSIC


class CuriosityRewardSignal(RewardSignal):
    KIND = RewardSignalType.CURIOSITY


class GAILRewardSignal(RewardSignal):
    KIND = RewardSignalType.GAIL


NAME_TO_CLASS: dict[str, type[RewardSignal]] = {
    signal.KIND: signal for signal in (ExtrinsicRewardSignal, CuriosityRewardSignal, GAILRewardSignal)
}
