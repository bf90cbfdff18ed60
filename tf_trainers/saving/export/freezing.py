"""Turns a graph and its variables into one self-contained graph of constants."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tf_trainers.graph.session import Session
from tf_trainers.graph.tensorflow import Tensor, tf, v1

GraphDef = Any


class Freezer:
    """Keeps what the outputs need, in running order, and makes a constant of all that depends on no input."""

    def __init__(self, session: Session, outputs: Mapping[str, Tensor]) -> None:
        live: set[tf.Operation] = set()
        operations = session.graph.get_operations()
        for operation in operations:
            if operation.type == "Placeholder" or any(tensor.op in live for tensor in operation.inputs):
                live.add(operation)
        needed = {tensor.op for tensor in outputs.values()}
        for operation in reversed(operations):
            if operation in needed and operation in live:
                needed.update(tensor.op for tensor in operation.inputs)
        kept = [operation for operation in operations if operation in needed]

        folded = [operation for operation in kept if operation not in live and operation.type != "Const"]
        self._fold = session.make_call([], [operation.outputs[0] for operation in folded])
        # A variable that is used as it stands keeps its name from the checkpoint.
        self._names = {op.name: op.inputs[0].op.name if op.type == "ReadVariableOp" else op.name for op in folded}
        self._versions = session.graph.graph_def_versions
        self._nodes = [operation.node_def for operation in kept if operation.name not in self._names]
        for node in self._nodes:
            node.input[:] = [self._names.get(name, name) for name in node.input]

    def constants(self) -> dict[str, np.ndarray]:
        """From the variables as they are now, in one call. Left to tf2onnx, each would get a session of its own."""
        return dict(zip(self._names.values(), self._fold(), strict=True))

    def freeze(self, constants: Mapping[str, np.ndarray]) -> GraphDef:
        frozen = v1.GraphDef(versions=self._versions)
        for name, value in constants.items():
            node = frozen.node.add(name=name, op="Const")
            node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value))
            node.attr["dtype"].type = node.attr["value"].tensor.dtype
        frozen.node.extend(self._nodes)
        return frozen
