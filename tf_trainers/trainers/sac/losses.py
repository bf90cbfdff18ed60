"""SAC's targets and losses (Haarnoja et al. 2018, "Soft Actor-Critic"). `valid` [B] is false on padding.

An action has parts, each with an entropy coefficient of its own: all the continuous actions together, if
there are any, then each discrete branch. Branches are averaged, in Q and in the entropy bonus alike.
"""

import math
from collections.abc import Sequence

from tf_trainers.graph.descent import masked_mean
from tf_trainers.graph.tensorflow import Tensor, tf
from tf_trainers.policy.distribution import ActionDistribution
from tf_trainers.specs import ActionSpec

_DISCRETE_ENTROPY_SHARE = 0.2  # Of the most that a branch can have. Configs are tuned to this value.


def entropies(distribution: ActionDistribution, noise: Tensor) -> Tensor:
    """[B, parts]. Exact for a branch; for continuous actions, the surprise of tanh(mean + std * noise) (eq. 21)."""
    parts = []
    if noise.shape[1]:
        draw = distribution.gaussian(noise)
        gaussian = 0.5 * tf.square(noise) + distribution.log_std + 0.5 * math.log(2 * math.pi)
        log_slope = 2 * (math.log(2) - draw - tf.nn.softplus(-2 * draw))  # log(1 - tanh²), finite for any draw.
        parts.append(gaussian + log_slope)
    parts += [-tf.exp(log_probs) * log_probs for log_probs in map(tf.nn.log_softmax, distribution.logits)]
    return tf.stack([tf.reduce_sum(part, axis=1) for part in parts], axis=1)


def target_entropies(actions: ActionSpec, allowed: Tensor) -> Tensor:
    """[B, parts]. A branch counts only its allowed choices: an unreachable target raises the coefficient for ever."""
    allowed = tf.cast(allowed, tf.float32)
    parts = [tf.fill(tf.shape(allowed)[:1], -float(actions.continuous))] if actions.continuous else []
    for start, stop in actions.branch_bounds:
        choices = tf.maximum(tf.reduce_sum(allowed[:, start:stop], axis=1), 1.0)
        parts.append(_DISCRETE_ENTROPY_SHARE * tf.math.log(choices))
    return tf.stack(parts, axis=1)


def entropy_bonus(entropy: Tensor, coefficients: Tensor, actions: ActionSpec) -> Tensor:
    """[B], from entropy [B, parts] and coefficients [parts]."""
    shares = [1.0] * bool(actions.continuous) + [1 / len(actions.branches) for _ in actions.branches]
    return tf.reduce_sum(entropy * (coefficients * shares), axis=1)


def expected_q(q: Tensor, probabilities: Sequence[Tensor]) -> Tensor:
    """[B, signals], from q [B, signals, choices] and each branch's probabilities [B, its choices]."""
    if not probabilities:
        return q[:, :, 0]
    return tf.reduce_sum(q * tf.concat(probabilities, axis=1)[:, None], axis=2) / len(probabilities)


def soft_value(q1: Tensor, q2: Tensor, bonus: Tensor) -> Tensor:
    """[B, signals]: what V learns (eq. 5) and the actor raises (eq. 12), from each Q [B, signals] of its action."""
    bonus.shape.assert_has_rank(1)
    return tf.minimum(q1, q2) + bonus[:, None]


def q_target(
    rewards: Tensor, next_value: Tensor, done: Tensor, gammas: Sequence[float], stop: Sequence[bool]
) -> Tensor:
    """[B, signals] (eq. 8). done [B] ends the return of each signal for which `stop` is true."""
    rewards.shape.assert_is_compatible_with(next_value.shape)
    return rewards + tf.where(done[:, None] & tf.constant(stop), 0.0, next_value * gammas)


def regression_loss(estimate: Tensor, target: Tensor, valid: Tensor) -> Tensor:
    """Half the mean squared error over [B, signals]. The target is held constant."""
    estimate.shape.assert_is_compatible_with(target.shape)
    return 0.5 * masked_mean(tf.reduce_mean(tf.square(estimate - tf.stop_gradient(target)), axis=1), valid)


def coefficient_loss(log_coefficients: Tensor, entropy: Tensor, target: Tensor, valid: Tensor) -> Tensor:
    """Lowers the coefficient of a part whose entropy [B, parts] is above its target, and raises the others."""
    entropy.shape.assert_is_compatible_with(target.shape)
    return masked_mean(tf.reduce_mean(log_coefficients * tf.stop_gradient(entropy - target), axis=1), valid)
