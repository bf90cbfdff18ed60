from mlagents.trainers.tf.components.reward_signals import CuriosityRewardSignal

__all__ = ["CuriosityRewardSignal"]
