from mlagents.trainers.policy.tf_policy import TFPolicy
from mlagents.trainers.tf.components.reward_signals import NAME_TO_CLASS, RewardSignal
from tf_trainers.settings import RewardSignalSettings, RewardSignalType


def create_reward_signal(policy: TFPolicy, name: RewardSignalType, settings: RewardSignalSettings) -> RewardSignal:
    return NAME_TO_CLASS[name](policy, settings)
