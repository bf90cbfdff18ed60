"""Converts a frozen graph to ONNX, in the narrow form that all of Unity's importers read rightly."""

import logging
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
import tf2onnx.utils
from tf2onnx.optimizer import ConstFoldOptimizer, IdentityOptimizer
from tf2onnx.tf_utils import compress_graph_def
from tf2onnx.tfonnx import process_tf_graph

from tf_trainers.graph.tensorflow import tf
from tf_trainers.saving.export.freezing import Freezer, GraphDef

OPSET = 9  # Barracuda misreads some nodes of later opsets without a message.
_IMAGE_TRANSPOSES = [0, 3, 1, 2], [0, 2, 3, 1]  # Attention has others, which stay.
_KERNEL_AXES = 3, 2, 0, 1  # From a convolution's kernel in TensorFlow to ONNX's.
_CONVERTING = threading.Lock()


class OnnxTemplate:
    """A converted graph without its weights. Converting takes many times as long as filling those in."""

    def __init__(self, freezer: Freezer, outputs: Sequence[str]) -> None:
        constants = freezer.constants()
        # From zeros, so that a weight which `filled` misses fails the first check and is never merely stale.
        blanks = {name: np.zeros_like(value) for name, value in constants.items() if value.dtype.kind == "f"}
        model = to_onnx(freezer.freeze(constants | blanks), outputs)
        self._kernels = {node.input[1] for node in model.graph.node if node.op_type == "Conv"}
        self._sources = {f"{name}:0": name for name in blanks}
        for tensor in model.graph.initializer:
            if tensor.name in self._sources:
                tensor.ClearField("raw_data")
        self._model = model.SerializeToString()  # A message would keep the memory of every value that it has held.

    def filled(self, constants: Mapping[str, np.ndarray]) -> bytes:
        model = onnx.load_model_from_string(self._model)
        for tensor in model.graph.initializer:
            if tensor.name in self._sources:
                value = constants[self._sources[tensor.name]]
                tensor.raw_data = (value.transpose(_KERNEL_AXES) if tensor.name in self._kernels else value).tobytes()
        return model.SerializeToString()


def to_onnx(frozen: GraphDef, outputs: Sequence[str]) -> onnx.ModelProto:
    """Takes the weights out of `frozen`: a TensorFlow graph would hold them until the next full collection."""
    weights = compress_graph_def(frozen)
    ranks = {node.name: len(node.attr["shape"].shape.dim) for node in frozen.node if node.op == "Placeholder"}
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(frozen, name="")
    with _tf2onnx_to_itself():
        converted = process_tf_graph(
            graph,
            opset=OPSET,
            const_node_values=weights,
            input_names=[f"{name}:0" for name in ranks],
            output_names=[f"{name}:0" for name in outputs],
            inputs_as_nchw=[f"{name}:0" for name, rank in ranks.items() if rank == 4],
            tensors_to_rename={f"{name}:0": name for name in (*ranks, *outputs)},
        )
        _drop_transposes(converted)
        # tf2onnx's other passes, and a second round of these, find nothing here and only take time.
        for tidying in (ConstFoldOptimizer(), IdentityOptimizer()):
            converted = tidying.optimize(converted, 0)
        model = converted.make_model("")
    # The name "tf2onnx" would select Barracuda's old importer, which fails on memory.
    model.producer_name, model.producer_version = "tf-trainers", ""
    _drop_seeds(model)
    return model


def _drop_transposes(graph: Any) -> None:
    """Leaves every image channels first, from the input to the flatten.

    Theirs stand only around convolutions and pools, and what lies between those works pixel by pixel.
    tf2onnx's own pass is slow, and turns the transposes of a one-channel image into reshapes that stay.
    """
    for node in [node for node in graph.get_nodes() if node.type == "Transpose"]:
        if list(node.get_attr_value("perm")) in _IMAGE_TRANSPOSES:
            graph.replace_all_inputs(node.output[0], node.input[0])
            graph.remove_node(node.name)


def _drop_seeds(model: onnx.ModelProto) -> None:
    """tf2onnx gives all random nodes one seed, with which Sentis moves the branches together."""
    for node in model.graph.node:
        for attribute in [attribute for attribute in node.attribute if attribute.name == "seed"]:
            node.attribute.remove(attribute)


@contextmanager
def _tf2onnx_to_itself() -> Iterator[None]:
    """Its log level and the count that it names nodes by are the whole process's."""
    logger = logging.getLogger("tf2onnx")
    with _CONVERTING:
        tf2onnx.utils.INTERNAL_NAME = 1  # Or a model's bytes would depend on which others came before it.
        level = logger.level
        logger.setLevel(logging.CRITICAL)  # What goes wrong is raised as well.
        try:
            yield
        finally:
            logger.setLevel(level)
