"""Reward signals: the game's own reward, and those that a network computes."""

from collections.abc import Callable

from tf_trainers.graph.descent import OptimizerFactory
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.rewards.curiosity import CuriosityRewardSignal
from tf_trainers.rewards.gail import GAILRewardSignal
from tf_trainers.rewards.rnd import RNDRewardSignal
from tf_trainers.rewards.signal import ExtrinsicRewardSignal, RewardSignal
from tf_trainers.settings import RewardSignalSettings, RewardSignalType

_SIGNALS: dict[RewardSignalType, Callable[..., RewardSignal]] = {
    RewardSignalType.EXTRINSIC: ExtrinsicRewardSignal,
    RewardSignalType.CURIOSITY: CuriosityRewardSignal,
    RewardSignalType.GAIL: GAILRewardSignal,
    RewardSignalType.RND: RNDRewardSignal,
}


def create_reward_signal(
    kind: RewardSignalType, policy: TFPolicy, settings: RewardSignalSettings, create_optimizer_op: OptimizerFactory
) -> RewardSignal:
    return _SIGNALS[kind](policy, settings, create_optimizer_op)


__all__ = ["RewardSignal", "create_reward_signal"]
