"""Runs Barracuda's `.nn` files with NumPy. It shares no code with the writer."""

from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tf_trainers.saving.export.nn_reader import NnFile


class NnModel(NnFile):
    def run(self, feeds):
        """Every layer's output by name, as [B, H, W, C]. Feeds are [B, n] or [B, H, W, C]."""
        shapes = self.inputs | {name: shape for shape, name, _ in self.memories}
        values = {name: np.float32(feeds[name]).reshape(-1, *shape[1:]) for name, shape in shapes.items()}
        values |= self.tensors  # A constant may be read before its place in the file.
        for layer in self.layers:
            values[layer.name] = _LAYERS[layer.type](layer, *(values[name] for name in layer.inputs))
        return values


def _flatten(layer, x):
    return x.reshape(len(x), 1, 1, -1)


def _dense(layer, x):
    kernel, bias = layer.tensors.values()
    return _flatten(layer, x) @ kernel.reshape(len(kernel), -1) + bias


def _windows(layer, x, size, filler):
    """[B, H, W, C, *size]. Strides are stored width first, and a pad of -1 is TensorFlow's SAME."""
    across, down = layer.stride[:2]
    if layer.pad[0] == -1:
        totals = [
            max((-(-n // s) - 1) * s + k - n, 0) for n, s, k in zip(x.shape[1:3], (down, across), size, strict=True)
        ]
        x = np.pad(x, [(0, 0), *((total // 2, total - total // 2) for total in totals), (0, 0)], constant_values=filler)
    return sliding_window_view(x, size, axis=(1, 2))[:, ::down, ::across]


def _convolution(layer, x):
    kernel, bias = layer.tensors.values()
    return np.einsum("bhwcij,ijco->bhwo", _windows(layer, x, kernel.shape[:2], 0), kernel, optimize=True) + bias


def _softmax(x):
    weights = np.exp(x - x.max(axis=3, keepdims=True))
    return weights / weights.sum(axis=3, keepdims=True)


def _sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def _activation(layer, x):
    return {
        0: lambda x: x,
        1: lambda x: np.maximum(x, 0),
        2: _softmax,
        3: np.tanh,
        4: _sigmoid,
        5: lambda x: np.where(x > 0, x, layer.alpha * np.expm1(np.minimum(x, 0))),
        9: lambda x: x * _sigmoid(x),
        103: lambda x: np.clip(x, layer.alpha, layer.beta),
        111: np.sqrt,
        113: np.exp,
        114: np.log,
    }[layer.activation](x)


def _slice(layer, x):
    """`pad` holds the starts and `pool` the stops, where 0 means the end."""
    return x[tuple(slice(start, stop or None) for start, stop in zip(layer.pad, layer.pool, strict=True))]


def _elementwise(operation):
    return lambda layer, *inputs: reduce(operation, inputs)


_LAYERS = {
    1: _dense,
    20: _convolution,
    25: lambda layer, x: _windows(layer, x, layer.pool[::-1], -np.inf).max(axis=(4, 5)),
    50: _activation,
    64: lambda layer, x: np.zeros_like(x),  # Gaussian noise in the shape of x, held at its mean.
    67: lambda layer, x: np.where(x == np.arange(layer.pool[0]), layer.alpha, layer.beta).astype(np.float32),
    100: _elementwise(np.add),
    101: _elementwise(np.subtract),
    102: _elementwise(np.multiply),
    103: _elementwise(np.divide),
    104: _elementwise(np.power),
    110: _elementwise(np.minimum),
    111: _elementwise(np.maximum),
    128: lambda layer, x, *_: x.sum(axis=3, keepdims=True),
    200: _flatten,
    201: lambda layer, x: x.reshape(layer.pool),
    210: lambda layer, *inputs: np.concatenate(inputs, axis=3),
    211: _slice,
    255: lambda layer: next(iter(layer.tensors.values())),
}
