"""Plays an ONNX file the way Unity's C# does. It needs no TensorFlow."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from tf_trainers.errors import ExportError
from tf_trainers.experience.batch import Choice
from tf_trainers.policy.policy import Policy
from tf_trainers.saving.export import tensors
from tf_trainers.saving.export.model_file import action_sizes, camera_numbers, describe_onnx, load_onnx, plain_name
from tf_trainers.specs import BehaviorSpec

_TYPES = {"tensor(float)": np.float32, "tensor(int32)": np.int32, "tensor(int64)": np.int64}
_MEMORY_IN = {tensors.MEMORY_IN, tensors.OLD_MEMORY_IN}


class OnnxPolicy(Policy):
    """`deterministic` takes the likeliest action, also from a file for which Unity has no such option."""

    def __init__(
        self, path: Path, spec: BehaviorSpec, seed: int = 0, deterministic: bool = False, expose_logits: bool = False
    ) -> None:
        self.path, self.spec, self.deterministic = path, spec, deterministic
        self._rng = np.random.default_rng(seed % 2**32)
        model = load_onnx(path)
        try:
            self.file = describe_onnx(model)
            _mend_torch_memory(model)
            self.logit_names = [plain_name(name) for name in _expose_logits(model)] if expose_logits else []
            if deterministic and not any(name.startswith(tensors.DETERMINISTIC) for name in self.file.outputs):
                _remove_chance(model)
            self._session = _open(model, self._rng)
        except Exception as error:  # onnxruntime's errors share no base class.
            raise ExportError(f"{path} cannot be read as an ONNX model: {error}") from error
        self._outputs = [plain_name(output.name) for output in self._session.get_outputs()]
        self._inputs = {plain_name(tensor.name): tensor for tensor in self._session.get_inputs()}
        if not {tensors.VERSION, tensors.MEMORY_SIZE} <= set(self.file.constants):
            raise ExportError(f"{path} is no ML-Agents model: it lacks {tensors.VERSION} or {tensors.MEMORY_SIZE}.")
        self.version, self._state_size = self.file.number(tensors.VERSION), self.file.number(tensors.MEMORY_SIZE)
        # C# keeps each agent's last choices for a model that asks for them. Here they follow its memory.
        self._remembers_choices = tensors.PREVIOUS_ACTION in self._inputs
        super().__init__(self._state_size + self._remembers_choices * len(spec.actions.branches))
        self._observations = self._observation_inputs()
        self._check_fit()

    def choose(self, obs: tuple[np.ndarray, ...], allowed: np.ndarray, memory: np.ndarray) -> tuple[Choice, np.ndarray]:
        """A model tells neither its draw nor its probability, so those columns of the choice have width 0."""
        rows, actions = len(allowed), self.spec.actions
        epsilon = self._rng.standard_normal((rows, actions.continuous), np.float32)
        outputs = self.run(obs, allowed, memory, 0 * epsilon if self.deterministic else epsilon)
        nothing = np.empty((rows, 0), np.float32)
        continuous = self.action_output(outputs, tensors.CONTINUOUS) if actions.continuous else nothing
        discrete = self.action_output(outputs, tensors.DISCRETE) if actions.branches else nothing
        if actions.branches and self.version == 2:
            discrete = np.stack([self._pick(discrete[:, start:stop]) for start, stop in actions.branch_bounds], axis=1)
        state = outputs[tensors.MEMORY_OUT].reshape(rows, -1) if self._state_size else nothing
        next_memory = np.hstack([state, discrete], dtype=np.float32) if self._remembers_choices else state
        return Choice(continuous, discrete.astype(np.int32), nothing, nothing, memory), next_memory

    def run(
        self, obs: Sequence[np.ndarray], allowed: np.ndarray, memory: np.ndarray, epsilon: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Every output of the model. Observations are as the trainer receives them."""
        state, previous = np.hsplit(memory, [self._state_size])
        feeds = {
            tensors.MASKS: allowed,
            tensors.EPSILON: epsilon,
            **{name: state.reshape(len(state), *self.file.inputs[name]) for name in _MEMORY_IN & {*self.file.inputs}},
            tensors.PREVIOUS_ACTION: previous,
            tensors.SEQUENCE_LENGTH: np.array(1),
            tensors.BATCH_SIZE: np.array(len(allowed)),
        }
        for name, sensors, _ in self._observations:
            values = np.concatenate([obs[sensor] for sensor in sensors], axis=1)
            if values.dtype == np.uint8:
                values = values / np.float32(255)
            if values.ndim == 3 and self.file.reorders_entities:
                values = values.reshape(len(values), *values.shape[:0:-1]).transpose(0, 2, 1)
            feeds[name] = values.transpose(0, 3, 1, 2) if values.ndim == 4 and not self.file.channels_last else values
        try:
            typed = {each.name: np.asarray(feeds[name], _TYPES[each.type], "C") for name, each in self._inputs.items()}
            return dict(zip(self._outputs, self._session.run(None, typed), strict=True))
        except Exception as error:
            raise ExportError(f"{self.path} cannot be run: {error}") from error

    def action_output(self, outputs: dict[str, np.ndarray], name: str) -> np.ndarray:
        """The output that C# reads for the continuous or the discrete actions."""
        if self.deterministic and tensors.DETERMINISTIC + name in outputs:
            name = tensors.DETERMINISTIC + name
        return outputs[name if name in outputs else tensors.ACTION]

    def _observation_inputs(self) -> list[tensors.ObservationInput]:
        """The original numbered its cameras among all sensors from 0.18 on, so only their order counts."""
        numbers = iter(camera_numbers(self.file))
        return [
            each._replace(name=f"{tensors.CAMERA}{number}")
            if each.name.startswith(tensors.CAMERA) and (number := next(numbers, None)) is not None
            else each
            for each in tensors.observation_inputs(self.spec, self.version)
        ]

    def _pick(self, logits: np.ndarray) -> np.ndarray:
        """C#'s sampling: the first choice whose running sum of weights reaches a uniform draw. It ignores masks."""
        if self.deterministic:
            return logits.argmax(axis=1)
        running = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1)
        draw = (1 - self._rng.random((len(logits), 1))).astype(np.float32) * running[:, -1:]
        return (running < draw).sum(axis=1)

    def _check_fit(self) -> None:
        actions, shapes = self.spec.actions, self.file.inputs
        observed = {name: shape for name, _, shape in self._observations}
        offered = observed | {
            tensors.MASKS: (actions.choices,),
            tensors.EPSILON: (actions.continuous,),
            tensors.PREVIOUS_ACTION: (len(actions.branches),),
        }
        sizes = [(name, shapes.get(name), offered.get(name)) for name in shapes | observed if name not in _MEMORY_IN]
        continuous, discrete = action_sizes(self.file.constants)
        branches = actions.branches if self.version == 3 else (actions.choices,)
        sizes += [("the continuous action", continuous, (actions.continuous,)), ("the branches", discrete, branches)]
        for name, in_model, in_game in sizes:
            if _size(in_model) != _size(in_game):
                raise ExportError(
                    f"{self.path} does not fit this behavior: for {name}, the model has {_size(in_model)} "
                    f"and the game {_size(in_game)}."
                )


def _size(shape: tuple[int, ...] | None) -> str:
    return str(list(shape)) if shape and any(shape) else "none"


def _expose_logits(model: onnx.ModelProto) -> list[str]:
    """Makes outputs of what each branch of a version 3 export samples from, in the order of the branches."""
    producers = {name: node for node in model.graph.node for name in node.output}
    last = producers.get(tensors.DISCRETE)
    branches = [producers[name] for name in last.input] if last and last.op_type == "Concat" else [last]
    names = [node.input[0] for node in branches if node and node.op_type == "Multinomial"]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return names


def _mend_torch_memory(model: onnx.ModelProto) -> None:
    """Up to 0.25 PyTorch's LSTM read the batch from the wrong axis, and up to 0.24 its memory had no way out."""
    graph = model.graph
    slices = [node for node in graph.node if node.op_type == "Slice" and node.input[0] in _MEMORY_IN]
    halves = {name for node in slices for name in node.output}
    lstm = next((node for node in graph.node if node.op_type == "LSTM" and halves.intersection(node.input)), None)
    if not (lstm and model.producer_name == "pytorch"):
        return
    turn = onnx.helper.make_node("Transpose", slices[0].input[:1], ["memory_by_layer"], perm=[1, 0, 2])
    for node in slices:
        node.input[0] = turn.output[0]
    graph.node.insert(0, turn)
    if not any(output.name == tensors.MEMORY_OUT for output in graph.output):
        graph.node.append(onnx.helper.make_node("Concat", lstm.output[1:], [tensors.MEMORY_OUT], axis=2))
        graph.output.append(onnx.ValueInfoProto(name=tensors.MEMORY_OUT))


def _remove_chance(model: onnx.ModelProto) -> None:
    """For a model that draws its own noise, and has no outputs without it."""
    for position, node in reversed(list(enumerate(model.graph.node))):
        if node.op_type == "RandomNormalLike":
            node.CopyFrom(onnx.helper.make_node("Sub", [*node.input, *node.input], node.output))
        elif node.op_type == "Multinomial":
            dtype = next((each.i for each in node.attribute if each.name == "dtype"), onnx.TensorProto.INT32)
            logits, likeliest = list(node.input), [f"{node.output[0]}/likeliest"]
            node.CopyFrom(onnx.helper.make_node("Cast", likeliest, node.output, to=dtype))
            model.graph.node.insert(position, onnx.helper.make_node("ArgMax", logits, likeliest, axis=1))


def _open(model: onnx.ModelProto, rng: np.random.Generator) -> onnxruntime.InferenceSession:
    for node in model.graph.node:
        # So that one seed gives one game. onnxruntime's own seed belongs to the whole process.
        is_random = node.op_type == "Multinomial" or node.op_type.startswith("Random")
        if is_random and not any(attribute.name == "seed" for attribute in node.attribute):
            node.attribute.append(onnx.helper.make_attribute("seed", float(rng.integers(1, 2**24))))
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # What goes wrong is raised as well.
    options.enable_cpu_mem_arena = False
    options.intra_op_num_threads = 1  # Its idle threads spin, on cores that the games need.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # Run the file as written.
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
