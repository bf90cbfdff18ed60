"""The distribution over a behavior's actions: a diagonal Gaussian, and a categorical for each branch."""

import math
from typing import NamedTuple

import numpy as np

from tf_trainers.graph.tensorflow import Tensor, tf
from tf_trainers.specs import ActionSpec

_HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)


def draw_noise(rng: np.random.Generator, rows: int, actions: ActionSpec) -> np.ndarray:
    """[rows, continuous + choices], for `ActionDistribution.sample`. Zeros there give the likeliest action.

    It is drawn outside the graph because XLA's generators do not repeat under a seed.
    """
    normal = rng.standard_normal((rows, actions.continuous), np.float32)
    if not actions.branches:
        return normal
    return np.concatenate([normal, rng.gumbel(size=(rows, actions.choices))], axis=1, dtype=np.float32)


def mask_logits(logits: Tensor, allowed: Tensor) -> Tensor:
    """Gives forbidden choices a probability of exactly 0. Unity's importers misread other ways to write it."""
    return tf.maximum(logits, -1e7) * allowed + (allowed - 1.0) * 1e8  # No allowed choice can sink to the masked ones.


class ActionDistribution(NamedTuple):
    mean: Tensor  # [N, continuous]
    log_std: Tensor  # [N, continuous], or [continuous] if it is the same for all rows
    logits: list[Tensor]  # per branch: [N, choices], masked

    def sample(self, noise: Tensor) -> tuple[Tensor, Tensor]:
        """The Gaussian draw [N, continuous] and the choices [N, branches], the latter by the Gumbel-max trick."""
        sizes = [part.shape[1] for part in (self.mean, *self.logits)]
        normal, *gumbel = tf.split(noise, sizes, axis=1)
        choices = [tf.argmax(z + g, axis=1, output_type=tf.int32) for z, g in zip(self.logits, gumbel, strict=True)]
        discrete = tf.stack(choices, axis=1) if choices else tf.zeros_like(noise[:, :0], tf.int32)
        return self.gaussian(normal), discrete

    def gaussian(self, normal: Tensor) -> Tensor:
        """The draw that standard normal noise [N, continuous] stands for."""
        return self.mean + normal * tf.exp(self.log_std)

    def log_prob(self, unsquashed: Tensor, discrete: Tensor) -> Tensor:
        """[N, continuous + branches]: of each part of the action, before any squashing."""
        distance = (unsquashed - self.mean) * tf.exp(-self.log_std)
        parts = [-0.5 * tf.square(distance) - self.log_std - _HALF_LOG_TWO_PI]
        for branch, logits in enumerate(self.logits):
            chosen = tf.one_hot(discrete[:, branch], logits.shape[1])
            parts.append(tf.reduce_sum(chosen * tf.nn.log_softmax(logits), axis=1, keepdims=True))
        return tf.concat(parts, axis=1)

    def entropy(self) -> Tensor:
        """[N]: the mean over continuous actions plus the sum over branches, the scale that `beta` is tuned to."""
        gaussian = tf.zeros_like(self.mean) + self.log_std + _HALF_LOG_TWO_PI + 0.5
        entropy = tf.reduce_sum(gaussian, axis=1) / max(self.mean.shape[1], 1)
        for log_probs in map(tf.nn.log_softmax, self.logits):
            entropy -= tf.reduce_sum(tf.exp(log_probs) * log_probs, axis=1)
        return entropy
