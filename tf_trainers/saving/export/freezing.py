"""Turns a graph and its variables into one self-contained graph of constants."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tf_trainers.files import write_file
from tf_trainers.graph.session import Session
from tf_trainers.graph.tensorflow import Tensor, tf, v1

RAW, FROZEN = "raw_graph_def.pb", "frozen_graph_def.pb"

GraphDef = Any


def write_graphs(session: Session, outputs: Mapping[str, Tensor], folder: Path) -> GraphDef:
    """Writes the raw graph and the frozen one. Returns the latter as it is on disk."""
    write_file(folder / RAW, session.graph.as_graph_def().SerializeToString(deterministic=True))
    write_file(folder / FROZEN, _freeze(session, outputs).SerializeToString(deterministic=True))
    return v1.GraphDef.FromString((folder / FROZEN).read_bytes())


def _freeze(session: Session, outputs: Mapping[str, Tensor]) -> GraphDef:
    """What the outputs need, in running order, with all that depends on no input worked out already.

    One call computes every such value here. Left to tf2onnx, each would get a session of its own.
    """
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
    values = session.make_call([], [operation.outputs[0] for operation in folded])()
    # A variable that is used as it stands keeps its name from the checkpoint.
    names = {op.name: op.inputs[0].op.name if op.type == "ReadVariableOp" else op.name for op in folded}
    constants = {names[operation.name]: value for operation, value in zip(folded, values, strict=True)}

    frozen = v1.GraphDef(versions=session.graph.graph_def_versions)
    for name, value in constants.items():
        node = frozen.node.add(name=name, op="Const")
        node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value))
        node.attr["dtype"].type = node.attr["value"].tensor.dtype
    for operation in kept:
        if operation.name not in names:
            frozen.node.append(operation.node_def)
            frozen.node[-1].input[:] = [names.get(name, name) for name in frozen.node[-1].input]
    return frozen
