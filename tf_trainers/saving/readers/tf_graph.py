"""The original's graph files. A frozen one holds the actor's weights, and each says what no checkpoint does."""

import re
from collections.abc import Mapping
from pathlib import Path

import attrs
import numpy as np
from google.protobuf.message import DecodeError

from tf_trainers.errors import DamageError, read_failure
from tf_trainers.graph.tensorflow import tf, v1

Variables = dict[str, np.ndarray]


@attrs.frozen
class GraphFacts:
    """The defaults stand for a checkpoint with no graph beside it."""

    is_known: bool = False
    cameras: tuple[tuple[int, ...], ...] = ()
    uses_tanh: bool = False  # In the hidden layers.
    squashes_with_tanh: bool = False
    draws_choices: bool = False
    probability_floor: float | None = None
    heads_skip_memory: bool = False


class OldGraph:
    """A `.meta`, `.pb` or `.bytes` file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            data = path.read_bytes()
            graph = (
                v1.MetaGraphDef.FromString(data).graph_def if path.suffix == ".meta" else v1.GraphDef.FromString(data)
            )
        except (OSError, DecodeError) as error:
            raise read_failure(error, f"{path} is damaged, or is no TensorFlow graph ({error}).") from error
        self._nodes = {node.name: node for node in graph.node}

    def frozen_variables(self) -> Variables:
        """Freezing turns a variable into a constant of the same name."""
        version = self._nodes.get("version_number")
        if version and version.attr["value"].tensor.tensor_shape.dim:
            raise DamageError(
                f"{self.path} was exported by tf-trainers, and cannot be read back. Use the run's folder in results/."
            )
        scalars = re.compile(r"version_number|trainer_\w+_version")
        names = [name for name in self._nodes if f"{name}/read" in self._nodes or scalars.fullmatch(name)]
        return {name: self._value(name) for name in names if self._nodes[name].op == "Const"}

    def describes(self, variables: Mapping[str, np.ndarray]) -> bool:
        """A folder may hold graphs that are left over from another scene or config."""
        kernels = [name for name in self._nodes if name.endswith("/kernel") and f"{name}/read" in self._nodes]
        return bool(kernels) and all(
            name in variables and variables[name].shape == self._shape(name) for name in kernels
        )

    def facts(self, scope: str) -> GraphFacts:
        """Of the policy whose nodes' names start with `scope`."""
        nodes = {name.removeprefix(scope): node for name, node in self._nodes.items() if name.startswith(scope)}
        numbered = (re.fullmatch(r"visual_observation_(\d+)", name) for name in nodes)
        cameras = sorted(filter(None, numbered), key=lambda match: int(match[1]))  # The numbers may have gaps.
        tanh = [name for name, node in nodes.items() if node.op == "Tanh" and "lstm" not in name]
        sums = (node.input for node in nodes.values() if node.op in ("Add", "AddV2"))
        floors = (inputs[1] for inputs in sums if list(map(self._op, inputs)) == ["Softmax", "Const"])
        head = nodes.get("dense/MatMul")
        return GraphFacts(
            is_known=True,
            cameras=tuple(self._shape(scope + match[0])[1:] for match in cameras),
            uses_tanh=any(name.startswith("main_graph_0") for name in tanh),
            squashes_with_tanh=any(name.startswith("policy") for name in tanh),
            draws_choices=any(node.op == "Multinomial" for node in nodes.values()),
            probability_floor=next((float(f"{self._value(name).item():.3g}") for name in floors), None),
            heads_skip_memory=head is not None and self._op(head.input[0]) != "Reshape",
        )

    def _op(self, name: str) -> str | None:
        return self._nodes[name].op if name in self._nodes else None

    def _value(self, name: str) -> np.ndarray:
        return tf.make_ndarray(self._nodes[name].attr["value"].tensor)

    def _shape(self, name: str) -> tuple[int, ...]:
        node = self._nodes[name]
        shape = node.attr["value"].tensor.tensor_shape if node.op == "Const" else node.attr["shape"].shape
        return tuple(dimension.size for dimension in shape.dim)
