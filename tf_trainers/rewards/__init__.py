"""Reward signals: the game's own reward, and those that a network computes."""

from tf_trainers.errors import ConfigError
from tf_trainers.graph.descent import OptimizerFactory
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.rewards.signal import ExtrinsicRewardSignal, RewardSignal
from tf_trainers.settings import RewardSignalSettings, RewardSignalType

_SIGNALS: dict[RewardSignalType, type[RewardSignal]] = {RewardSignalType.EXTRINSIC: ExtrinsicRewardSignal}


def create_reward_signal(
    kind: RewardSignalType, policy: TFPolicy, settings: RewardSignalSettings, create_optimizer_op: OptimizerFactory
) -> RewardSignal:
    if kind not in _SIGNALS:
        raise ConfigError(f"The reward signal {kind.value} is not supported yet.")
    return _SIGNALS[kind](policy, settings, create_optimizer_op)


__all__ = ["RewardSignal", "create_reward_signal"]
