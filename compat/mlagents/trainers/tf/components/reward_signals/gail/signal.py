from mlagents.trainers.tf.components.reward_signals import GAILRewardSignal

__all__ = ["GAILRewardSignal"]
