"""Attention over a set of entities, of which any may be absent (Baker et al. 2019; Cohen et al. 2021).

For ONNX, the functions here take the shapes of the original's own exports, which Unity's importers are made for.
"""

import math
from collections.abc import Sequence

import numpy as np

from tf_trainers.graph.layers import Initializer, Weights, dense, layer_norm, pieces, plus_bias, swish, zeros
from tf_trainers.graph.tensorflow import Tensor, tf

HEADS = 4
_LEAST_SQUARED_NORM = 0.01  # Unity pads a buffer sensor with zeros, so an entity this near to 0 counts as absent.


def small_normal(units: int) -> Initializer:
    """Small enough for attention to train without a warm-up (Huang et al. 2020)."""

    def initializer(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return rng.standard_normal(shape) * math.sqrt(0.125 / units)

    return initializer


def encode_entities(weights: Weights, sensors: Sequence[Tensor], own: Sequence[Tensor], units: int) -> Tensor:
    """[N, units] from buffer sensors [N, entities, features]. Each entity is seen together with the parts of `own`."""
    context = swish(dense(weights / "own", own, units, small_normal(units))) if own else None
    embedded = [embed(weights / f"entities_{n}", sensor, units, context) for n, sensor in enumerate(sensors)]
    absent = [tf.cast(tf.reduce_sum(sensor * sensor, axis=2) < _LEAST_SQUARED_NORM, tf.float32) for sensor in sensors]
    return attend(weights, tf.concat(embedded, axis=1), 1.0 - tf.concat(absent, axis=1))


def embed(weights: Weights, entities: Tensor, units: int, context: Tensor | None = None) -> Tensor:
    """One layer over each of [N, entities, features], with the row's `context` [N, size] put before its features."""
    _, count, features = entities.shape
    size = 0 if context is None else context.shape[1]
    kernel = weights.get("kernel", (size + features, units), small_normal(units))
    bias = weights.get("bias", (units,), zeros)
    if weights.for_onnx:
        if context is not None:
            copies = tf.concat([tf.reshape(context, [-1, 1, size])] * count, axis=1)
            entities = tf.concat([copies, entities], axis=2)
        return swish(tf.matmul(entities, kernel) + bias)
    rows = tf.reshape(entities, [-1, features])
    if context is None:
        return swish(tf.reshape(plus_bias(tf.matmul(rows, kernel), bias), [-1, count, units]))
    of_context, of_features = pieces(kernel, [size, features], 0)
    shared = tf.expand_dims(plus_bias(tf.matmul(context, of_context), bias), 1)
    return swish(tf.reshape(tf.matmul(rows, of_features), [-1, count, units]) + shared)


def attend(weights: Weights, entities: Tensor, present: Tensor) -> Tensor:
    """Residual self-attention over [N, entities, units], then the mean of those where `present` [N, entities] is 1."""
    _, count, units = entities.shape

    def linear(name: str, inputs: Tensor) -> Tensor:
        kernel = weights.get(f"{name}/kernel", (units, units), small_normal(units))
        return plus_bias(tf.matmul(inputs, kernel), weights.get(f"{name}/bias", (units,), zeros))

    # As one matrix, or each kernel's gradient would be worked out for each row apart.
    entities = layer_norm(entities if weights.for_onnx else tf.reshape(entities, [-1, units]))
    query, key, value = (
        tf.transpose(tf.reshape(linear(name, entities), [-1, count, HEADS, units // HEADS]), [0, 2, 1, 3])
        for name in ("query", "key", "value")
    )
    visible = tf.reshape(present, [-1, 1, 1, count])
    # Divided by the root of the whole width and not of a head's, as in the original.
    scores = tf.matmul(query, tf.transpose(key, [0, 1, 3, 2])) / math.sqrt(units)
    mixed = tf.matmul(tf.nn.softmax(scores * visible + (visible - 1.0) * 1e6), value)
    mixed = tf.reshape(tf.transpose(mixed, [0, 2, 1, 3]), [-1, *entities.shape[1:]])
    outputs = layer_norm(linear("out", mixed) + entities)
    outputs = outputs if weights.for_onnx else tf.reshape(outputs, [-1, count, units])
    total = tf.reduce_sum(outputs * tf.reshape(present, [-1, count, 1]), axis=1)
    return total / (tf.reduce_sum(present, axis=1, keepdims=True) + 1e-7)
