"""PPO's losses. `valid` [B] is false on padding."""

from tf_trainers.graph.descent import masked_mean
from tf_trainers.graph.tensorflow import Tensor, tf

_LARGEST_LOG_RATIO = 20.0  # Far outside any clip range; it only keeps the exponential finite.


def clipped_policy_loss(log_ratio: Tensor, advantage: Tensor, valid: Tensor, epsilon: Tensor) -> Tensor:
    """The pessimistic objective, negated (eq. 7), summed over the parts of an action.

    log_ratio [B, parts]: new minus old log-probability. Each part is clipped apart, because the product of dozens
    of ratios leaves the clip range after a few steps, and the rest of the update would teach little.
    """
    log_ratio.shape.assert_is_compatible_with([*advantage.shape, None])
    advantage = advantage[:, None]
    ratio = tf.exp(tf.minimum(log_ratio, _LARGEST_LOG_RATIO))
    bounded = tf.clip_by_value(ratio, 1 - epsilon, 1 + epsilon)
    return -masked_mean(tf.reduce_sum(tf.minimum(ratio * advantage, bounded * advantage), axis=1), valid)


def value_loss(values: Tensor, returns: Tensor, valid: Tensor) -> Tensor:
    """Mean squared error over [B, signals]. It is not clipped: a clip in units of reward slows the critic."""
    values.shape.assert_is_compatible_with(returns.shape)
    return masked_mean(tf.reduce_mean(tf.square(values - returns), axis=1), valid)
