from mlagents.trainers.tf.components.reward_signals import ExtrinsicRewardSignal

__all__ = ["ExtrinsicRewardSignal"]
