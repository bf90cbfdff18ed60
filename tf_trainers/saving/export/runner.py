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
from tf_trainers.specs import BehaviorSpec


class OnnxPolicy(Policy):
    """`deterministic` takes the likeliest action, also from a version 2 file, for which Unity has no such option."""

    def __init__(
        self, path: Path, spec: BehaviorSpec, seed: int = 0, deterministic: bool = False, expose_logits: bool = False
    ) -> None:
        self.path, self.spec, self.deterministic = path, spec, deterministic
        self._rng = np.random.default_rng(seed % 2**32)
        try:
            model = onnx.load_model_from_string(path.read_bytes())
            self.logit_names = _expose_logits(model) if expose_logits else []
            self._session = _open(model, self._rng)
        except Exception as error:  # onnxruntime's errors share no base class.
            raise ExportError(f"{path} cannot be read as an ONNX model: {error}") from error
        self._outputs = [output.name for output in self._session.get_outputs()]
        self._shapes = {tensor.name: tuple(tensor.shape[1:]) for tensor in self._session.get_inputs()}
        if not {tensors.VERSION, tensors.MEMORY_SIZE} <= set(self._outputs):
            raise ExportError(f"{path} is no ML-Agents model: it lacks {tensors.VERSION} or {tensors.MEMORY_SIZE}.")
        # As Sentis does, read the constants by running the model once.
        blank = self._run({name: np.zeros((1, *shape), np.float32) for name, shape in self._shapes.items()})
        self.version = int(blank[tensors.VERSION].item())
        super().__init__(int(blank[tensors.MEMORY_SIZE].item()))
        self._observations = tensors.observation_inputs(spec, self.version)
        self._check_fit(blank)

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
        next_memory = outputs[tensors.MEMORY_OUT].reshape(memory.shape) if self.memory_size else memory
        return Choice(continuous, discrete.astype(np.int32), nothing, nothing, memory), next_memory

    def run(
        self, obs: Sequence[np.ndarray], allowed: np.ndarray, memory: np.ndarray, epsilon: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Every output of the model. Observations are as the trainer receives them."""
        feeds = {tensors.MASKS: allowed, tensors.EPSILON: epsilon, tensors.MEMORY_IN: memory[:, None]}
        for name, sensors, _ in self._observations:
            values = np.concatenate([obs[sensor] for sensor in sensors], axis=1)
            if values.dtype == np.uint8:
                values = values / np.float32(255)
            feeds[name] = values.transpose(0, 3, 1, 2) if values.ndim == 4 else values
        return self._run({name: np.ascontiguousarray(feeds[name], np.float32) for name in self._shapes})

    def action_output(self, outputs: dict[str, np.ndarray], name: str) -> np.ndarray:
        """The output that C# reads for the continuous or the discrete actions."""
        if self.deterministic and tensors.DETERMINISTIC + name in outputs:
            name = tensors.DETERMINISTIC + name
        return outputs[name if name in outputs else tensors.ACTION]

    def _run(self, feeds: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return dict(zip(self._outputs, self._session.run(self._outputs, feeds), strict=True))

    def _pick(self, logits: np.ndarray) -> np.ndarray:
        """C#'s sampling: the first choice whose running sum of weights reaches a uniform draw. It ignores masks."""
        if self.deterministic:
            return logits.argmax(axis=1)
        running = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1)
        draw = (1 - self._rng.random((len(logits), 1))).astype(np.float32) * running[:, -1:]
        return (running < draw).sum(axis=1)

    def _check_fit(self, outputs: dict[str, np.ndarray]) -> None:
        actions = self.spec.actions
        observed = {name: (s[2], s[0], s[1]) if len(s) == 3 else s for name, _, s in self._observations}
        offered = observed | {
            tensors.MASKS: (actions.choices,),
            tensors.EPSILON: (actions.continuous,),
            tensors.MEMORY_IN: (1, self.memory_size),
        }
        sizes = [(name, self._shapes.get(name), offered.get(name)) for name in self._shapes | observed]
        continuous, discrete = _action_sizes(outputs)
        branches = actions.branches if self.version == 3 else (actions.choices,)
        sizes += [("the continuous action", continuous, (actions.continuous,)), ("the branches", discrete, branches)]
        for name, in_model, in_game in sizes:
            if _size(in_model) != _size(in_game):
                raise ExportError(
                    f"{self.path} does not fit this behavior: for {name}, the model has {_size(in_model)} "
                    f"and the game {_size(in_game)}."
                )


def _action_sizes(outputs: dict[str, np.ndarray]) -> list[tuple[int, ...]]:
    """The continuous and the discrete sizes that the model declares. The split names win, as in C#."""
    sizes = [outputs.get(name) for name in (tensors.CONTINUOUS_SIZE, tensors.DISCRETE_SIZES)]
    if all(size is None for size in sizes) and {tensors.IS_CONTINUOUS, tensors.ACTION_SIZE} <= set(outputs):
        sizes[0 if outputs[tensors.IS_CONTINUOUS].item() else 1] = outputs[tensors.ACTION_SIZE]
    return [() if size is None else tuple(size.astype(int).ravel().tolist()) for size in sizes]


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


def _open(model: onnx.ModelProto, rng: np.random.Generator) -> onnxruntime.InferenceSession:
    for node in model.graph.node:
        # So that one seed gives one game. onnxruntime's own seed belongs to the whole process.
        is_random = node.op_type == "Multinomial" or node.op_type.startswith("Random")
        if is_random and not any(attribute.name == "seed" for attribute in node.attribute):
            node.attribute.append(onnx.helper.make_attribute("seed", float(rng.integers(1, 2**24))))
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # What goes wrong is raised as well.
    options.intra_op_num_threads = 1  # Its idle threads spin, on cores that the games need.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # Run the file as written.
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
