"""Translates a frozen graph to Barracuda's own `.nn` format, version 16. Like TensorFlow, it is all NHWC."""

import struct
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np

from tf_trainers.errors import ExportError
from tf_trainers.graph.tensorflow import tf
from tf_trainers.saving.export import tensors
from tf_trainers.saving.export.freezing import GraphDef
from tf_trainers.saving.export.nn_reader import FORMAT

NodeDef = Any


class _Type(IntEnum):
    DENSE = 1
    CONV = 20
    MAX_POOL = 25
    ACTIVATION = 50
    ADD = 100
    SUB = 101
    MUL = 102
    DIV = 103
    MIN = 110
    MAX = 111
    FLATTEN = 200
    CONCAT = 210
    SLICE = 211
    LOAD = 255


_ARITHMETIC = {
    "AddV2": _Type.ADD,
    "BiasAdd": _Type.ADD,
    "Sub": _Type.SUB,
    "Mul": _Type.MUL,
    "RealDiv": _Type.DIV,
    "Minimum": _Type.MIN,
    "Maximum": _Type.MAX,
}
_ACTIVATIONS = {"Identity": 0, "Relu": 1, "Softmax": 2, "Tanh": 3, "Sigmoid": 4, "Elu": 5, "Exp": 113, "Log": 114}


@dataclass
class _Layer:
    name: str
    type: _Type
    inputs: Sequence[str] = ()
    tensors: dict[str, np.ndarray] = field(default_factory=dict)  # Each of rank 4.
    activation: int = 0
    pad: Sequence[int] = ()
    stride: Sequence[int] = ()
    pool: Sequence[int] = ()
    axis: int = -1


def to_nn(frozen: GraphDef, outputs: Sequence[str]) -> bytes:
    translation = _Translation(frozen, outputs)
    inputs = dict(translation.inputs)
    # Barracuda carries state only through this table. Its inputs are not listed among the others.
    memories = [
        _ints([1, 1, 1, inputs.pop(tensors.MEMORY_IN + half)[-1]])
        + _text(tensors.MEMORY_IN + half)
        + _text(tensors.MEMORY_OUT + half)
        for half in tensors.MEMORY_HALVES
        if tensors.MEMORY_IN + half in inputs
    ]
    actions = [name for name in outputs if name in (tensors.ACTION, tensors.CONTINUOUS, tensors.DISCRETE)]
    weights = bytearray()
    parts = [
        struct.pack("<q", FORMAT),
        _counted([_text(name) + _ints(shape) for name, shape in inputs.items()]),
        _counted([_text(name) for name in actions]),
        _counted(memories),
        _counted([_encode(layer, weights) for layer in translation.layers.values()]),
    ]
    return b"".join(parts) + weights


class _Translation:
    """A layer for each node, in the same order and under the same name."""

    def __init__(self, frozen: GraphDef, outputs: Sequence[str]) -> None:
        self.inputs: dict[str, list[int]] = {}
        self.layers: dict[str, _Layer] = {}
        self._constants = {n.name: tf.make_ndarray(n.attr["value"].tensor) for n in frozen.node if n.op == "Const"}
        self._readers = Counter(name for node in frozen.node for name in node.input)
        for name in outputs:
            self._load_if_constant(name)
        for node in frozen.node:
            if node.op == "Placeholder":
                shape = [dimension.size for dimension in node.attr["shape"].shape.dim[1:]]
                self.inputs[node.name] = [-1, *[1] * (3 - len(shape)), *shape]
            elif node.op != "Const":
                layer = self._with_bias(node) or self._layer(node)
                for name in layer.inputs:
                    self._load_if_constant(name)
                self.layers[layer.name] = layer

    def _load_if_constant(self, name: str) -> None:
        if name in self._constants:
            self.layers[name] = _Layer(name, _Type.LOAD, tensors={name: self._constants[name].reshape(1, 1, 1, -1)})

    def _with_bias(self, node: NodeDef) -> _Layer | None:
        """If the node adds a bias to a dense or convolutional layer, that layer takes its place."""
        if _ARITHMETIC.get(node.op) != _Type.ADD:
            return None
        source, addend = node.input
        if addend not in self._constants or source not in self.layers or self._readers[source] > 1:
            return None
        if self.layers[source].type not in (_Type.DENSE, _Type.CONV):
            return None
        layer = self.layers.pop(source)
        _, bias = layer.tensors.values()
        bias += self._constants[addend]
        layer.name = node.name
        return layer

    def _layer(self, node: NodeDef) -> _Layer:
        name, first, constants = node.name, node.input[:1], [self._constants.get(name) for name in node.input[1:]]
        match node.op, constants:
            case op, _ if op in _ARITHMETIC:
                return _Layer(name, _ARITHMETIC[op], node.input)
            case op, _ if op in _ACTIVATIONS:
                return _Layer(name, _Type.ACTIVATION, first, activation=_ACTIVATIONS[op])
            case "MatMul", [np.ndarray() as kernel]:
                return _Layer(name, _Type.DENSE, first, _kernel_and_bias(name, kernel[:, None, None]))
            case "Conv2D", [np.ndarray() as kernel]:
                weights, stride = _kernel_and_bias(name, kernel), _across_and_down(node, "strides")
                return _Layer(name, _Type.CONV, first, weights, pad=_padding(node), stride=stride)
            case "MaxPool", _:
                pool, stride = _across_and_down(node, "ksize"), _across_and_down(node, "strides")
                return _Layer(name, _Type.MAX_POOL, first, pad=_padding(node), stride=stride, pool=pool)
            case "Reshape", [np.ndarray(size=2)]:
                return _Layer(name, _Type.FLATTEN, first)
            case "ConcatV2", _:
                return _Layer(name, _Type.CONCAT, node.input[:-1], axis=3)
            case "StridedSlice", [np.ndarray() as start, np.ndarray() as stop, _] if stop[1]:
                return _Layer(
                    name, _Type.SLICE, first, pad=[0, 0, 0, start[1]], pool=[0, 0, 0, stop[1]], stride=[1] * 4
                )
        raise ExportError(f"the .nn format has no layer for {node.op} as {name} uses it.")


def _kernel_and_bias(name: str, kernel: np.ndarray) -> dict[str, np.ndarray]:
    return {f"{name}/kernel": kernel, f"{name}/bias": np.zeros((1, 1, 1, kernel.shape[-1]), np.float32)}


def _across_and_down(node: NodeDef, attribute: str) -> list[int]:
    _, down, across, _ = node.attr[attribute].list.i
    return [across, down]


def _padding(node: NodeDef) -> list[int]:
    return [-1 if node.attr["padding"].s == b"SAME" else 0] * 4


def _encode(layer: _Layer, weights: bytearray) -> bytes:
    """The layer's record. Its values go onto the end of `weights`."""
    records = []
    for name, value in layer.tensors.items():
        records.append(_text(name) + _ints(value.shape) + struct.pack("<qii", len(weights) // 4, 4, value.size))
        weights += value.astype("<f4").tobytes()
    return b"".join(
        [
            _text(layer.name),
            struct.pack("<4i", layer.type, layer.activation, 0, 0),
            *map(_ints, (layer.pad, layer.stride, layer.pool)),
            struct.pack("<iffi", layer.axis, 1, 0, 0),  # Alpha is 1 and beta 0 in every layer used.
            _counted([_text(name) for name in layer.inputs]),
            _counted(records),
        ]
    )


def _counted(items: Sequence[bytes]) -> bytes:
    return struct.pack("<i", len(items)) + b"".join(items)


def _ints(values: Sequence[int]) -> bytes:
    return _counted([struct.pack("<i", value) for value in values])


def _text(text: str) -> bytes:
    return struct.pack("<i", len(text)) + text.encode("ascii")
