"""A layer whose kernel a second network computes from the goal, anew for each row (Ha et al. 2016)."""

import math
from collections.abc import Sequence

import numpy as np

from tf_trainers.graph.layers import Weights, dense, hidden_layers, layer_norm, width, zeros
from tf_trainers.graph.tensorflow import Tensor, tf


def conditioned_dense(weights: Weights, parts: Sequence[Tensor], goal: Sequence[Tensor], units: int) -> Tensor:
    """[N, units], before any activation. The bias does not depend on the goal."""
    inputs = sum(map(width, parts))

    def initializer(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        limit = math.sqrt(1 / (units * inputs))  # The kernels that come out then have the scale of an ordinary one.
        return rng.uniform(-limit, limit, shape)

    [code] = hidden_layers(weights / "hyper", goal, 2, units)
    kernels = dense(weights / "hyper/out", [layer_norm(code)], inputs * units, initializer)
    rows = tf.expand_dims(tf.concat(parts, axis=1), 1)
    products = tf.matmul(rows, tf.reshape(kernels, [-1, inputs, units]))
    return tf.squeeze(products, 1) + weights.get("bias", (units,), zeros)
