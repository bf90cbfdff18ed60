"""What a model file of any origin declares, read without running it. It needs no TensorFlow."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from tf_trainers.errors import ExportError
from tf_trainers.saving.export import tensors
from tf_trainers.saving.export.kinds import NN, ONNX, ModelKind
from tf_trainers.saving.export.nn_reader import NnFile

OLD_CONVERTER = "tf2onnx"  # The producer of the original's TensorFlow exports.
_NN_REDUCE_SUM = 128


@dataclass(frozen=True)
class ModelFile:
    suffix: str
    inputs: dict[str, tuple[int, ...]]  # Without the batch. An image is (height, width, channels).
    outputs: list[str]
    constants: dict[str, np.ndarray]
    operations: set[str]  # By ONNX's names. Of a `.nn` file, only those that some release gets wrong.
    producer: str = ""
    opset: int = 0
    channels_last: bool = False  # Whether an ONNX file takes its images in TensorFlow's order.
    reorders_entities: bool = False  # As `ModelKind.reorders_entities`.
    has_tensorflow_names: bool = False  # The file's own names end in `:0`, which is left out here.
    has_shared_seed: bool = False  # Among the nodes that draw the branches.
    has_shaped_noise: bool = False  # Gaussian noise in a shape that the graph computes.
    carries_memory: bool = False  # A `.nn` file's table of memories has both halves.

    def number(self, name: str) -> int:
        return int(self.constants[name].sum()) if name in self.constants else 0

    @property
    def kind(self) -> ModelKind:
        return ModelKind(
            self.suffix,
            version=self.number(tensors.VERSION),
            split_names=tensors.ACTION not in self.outputs,
            has_branches=any(action_sizes(self.constants)[1]),
            has_memory=self.number(tensors.MEMORY_SIZE) > 0,
            has_entities=bool(_buffer_sensors(self.inputs)),
            reorders_entities=self.reorders_entities,
        )


def read_model(path: Path) -> ModelFile:
    try:
        model = _read_nn(path) if path.suffix.lower() == NN else describe_onnx(load_onnx(path))
        is_sound = all(np.isfinite(model.constants.get(name, 0)).all() for name in tensors.CONSTANT_TYPES)
    except (ValueError, LookupError, TypeError, OSError, onnx.checker.ValidationError) as error:
        raise ExportError(f"{path} cannot be read as a model ({error}).") from error
    if not ({tensors.ACTION, tensors.CONTINUOUS, tensors.DISCRETE} & {*model.outputs}):
        raise ExportError(f"{path} is no ML-Agents model: none of its outputs is an action.")
    if not is_sound:
        raise ExportError(f"{path} is damaged: one of the sizes that it declares is not a number.")
    return model


def load_onnx(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load_model_from_string(path.read_bytes())
        if not model.graph.node:
            raise ValueError("it holds no graph")
        for weights in model.graph.initializer:
            onnx.checker.check_tensor(weights)
    except (DecodeError, ValueError, onnx.checker.ValidationError) as error:
        raise ExportError(f"{path} cannot be read as an ONNX model: {error}") from error
    return model


def plain_name(name: str) -> str:
    """Unity's importers drop the number that TensorFlow gives a node's first output."""
    return name.removesuffix(":0")


def describe_onnx(model: onnx.ModelProto) -> ModelFile:
    graph = model.graph
    fixed = {weights.name: weights for weights in graph.initializer}
    declared = {
        value.name: tuple(dimension.dim_value for dimension in value.type.tensor_type.shape.dim[1:])
        for value in graph.input
        if value.name not in fixed
    }
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute and node.attribute[0].name == "value":
            fixed |= dict.fromkeys(node.output, node.attribute[0].t)
        elif node.op_type == "Identity" and node.input and node.input[0] in fixed:
            fixed |= dict.fromkeys(node.output, fixed[node.input[0]])

    images = {name for name, shape in declared.items() if len(shape) == 3}
    first_steps = {node.op_type for node in graph.node if images.intersection(node.input)}
    # tf2onnx writes the transpose of a one-channel image as a reshape.
    channels_last = "Transpose" in first_steps or (model.producer_name == OLD_CONVERTER and "Reshape" in first_steps)
    if not channels_last:
        declared |= {name: (*declared[name][1:], declared[name][0]) for name in images}

    entities = _buffer_sensors(declared)
    draws = [node for node in graph.node if node.op_type == "Multinomial"]
    seeds = [attribute.f for node in draws for attribute in node.attribute if attribute.name == "seed"]
    shaped = {name for node in graph.node if node.op_type == "ConstantOfShape" for name in node.output}
    outputs = [value.name for value in graph.output]
    return ModelFile(
        ONNX,
        inputs={plain_name(name): shape for name, shape in declared.items()},
        outputs=[plain_name(name) for name in outputs],
        constants={plain_name(name): onnx.numpy_helper.to_array(fixed[name]) for name in outputs if name in fixed},
        operations={node.op_type for node in graph.node},
        producer=f"{model.producer_name} {model.producer_version}".strip(),
        opset=next((each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), 0),
        channels_last=channels_last,
        reorders_entities=any(n.op_type == "Transpose" and entities.intersection(n.input) for n in graph.node),
        has_tensorflow_names=any(name != plain_name(name) for name in outputs),
        has_shared_seed=len(set(seeds)) < len(seeds),
        has_shaped_noise=any(n.op_type == "RandomNormalLike" and shaped.intersection(n.input) for n in graph.node),
    )


def _buffer_sensors(inputs: Mapping[str, tuple[int, ...]]) -> set[str]:
    return {name for name, shape in inputs.items() if name.startswith("obs_") and len(shape) == 2}


def action_sizes(constants: Mapping[str, np.ndarray]) -> list[tuple[int, ...]]:
    """The continuous and the discrete sizes that a model declares. The split names win, as in C#."""
    sizes = [constants.get(name) for name in (tensors.CONTINUOUS_SIZE, tensors.DISCRETE_SIZES)]
    if all(size is None for size in sizes) and {tensors.IS_CONTINUOUS, tensors.ACTION_SIZE} <= set(constants):
        sizes[0 if constants[tensors.IS_CONTINUOUS].any() else 1] = constants[tensors.ACTION_SIZE]
    return [() if size is None else tuple(size.astype(int).ravel().tolist()) for size in sizes]


def camera_numbers(model: ModelFile) -> list[int]:
    """Of a version 2 model's image inputs, in order."""
    endings = (name.removeprefix(tensors.CAMERA) for name in model.inputs if name.startswith(tensors.CAMERA))
    return sorted(int(ending) for ending in endings if ending.isdecimal())


def _read_nn(path: Path) -> ModelFile:
    file = NnFile(path)
    carried = {name[-2:] for _, name, _ in file.memories} & {name[-2:] for _, _, name in file.memories}
    return ModelFile(
        NN,
        inputs={
            name: tuple(s[3:] if s[1:3] == [1, 1] and "visual" not in name else s[1:])
            for name, s in file.inputs.items()
        },
        outputs=file.outputs,
        constants=file.tensors,
        operations={"ReduceSum" for layer in file.layers if layer.type == _NN_REDUCE_SUM},
        carries_memory=carried >= set(tensors.MEMORY_HALVES),
    )
