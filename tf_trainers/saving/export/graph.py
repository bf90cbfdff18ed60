"""The export graph: the actor between the inputs and outputs that Unity expects."""

from collections.abc import Mapping

import numpy as np

from tf_trainers.errors import ExportError
from tf_trainers.graph.layers import Weights
from tf_trainers.graph.session import Session
from tf_trainers.graph.tensorflow import Tensor, tf, v1
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.distribution import ActionDistribution
from tf_trainers.policy.networks import Actor, Networks
from tf_trainers.saving.export import tensors
from tf_trainers.saving.export.kinds import NN, ONNX, ModelKind


class ExportGraph:
    """A session of its own, holding the actor's variables under the checkpoint's names. Images are NHWC here."""

    def __init__(self, architecture: Architecture, kind: ModelKind) -> None:
        self.architecture, self.kind = architecture, kind
        self._actions = architecture.spec.actions
        self._state_size = architecture.actor.memory_size  # The LSTM's own.
        self.session = Session(optimized=False)
        with self.session.building():
            scope = Weights(self.session, for_onnx=kind.suffix == ONNX, blank=True)
            self._actor = Actor(Networks(scope, architecture.spec), architecture, create_now=False)
            self.outputs: dict[str, Tensor] = self._build()

    def load(self, weights: Mapping[str, np.ndarray]) -> None:
        self.session.write({name: _weight(weights, name, self.session) for name in self.session.variables})

    def _build(self) -> dict[str, Tensor]:
        inputs = tensors.observation_inputs(self.architecture.spec, self.kind.version)
        obs = [_input(name, *shape) for name, _, shape in inputs]
        if self.kind.reorders_entities:
            obs = [_from_barracuda(sensor) if sensor.shape.rank == 3 else sensor for sensor in obs]
        distribution, memory = self._actor(obs, _input(tensors.MASKS, self._actions.choices), self._memory_input())
        results = self._continuous(distribution) | self._discrete(distribution)
        results |= self._memory_outputs(memory, results.get(tensors.DISCRETE))
        outputs = {name: tf.identity(tensor, name) for name, tensor in results.items()}
        return outputs | {name: tf.constant(value, name=name) for name, value in self._constants().items()}

    def _memory_input(self) -> Tensor:
        size = self._actor.memory_size
        if not size:
            return _input(tensors.MEMORY_IN, 0)
        if self.kind.suffix == NN:
            parts = [_input(tensors.MEMORY_IN + half, self._state_size // 2) for half in tensors.MEMORY_HALVES]
            if size > self._state_size:
                parts.append(_input(tensors.PREVIOUS_ACTION, size - self._state_size))
            return tf.concat(parts, axis=1)
        # Unity runs a memory of rank 2 without complaint, and gets wrong values.
        return tf.reshape(_input(tensors.MEMORY_IN, 1, size), [-1, size])

    def _memory_outputs(self, memory: Tensor, discrete: Tensor) -> dict[str, Tensor]:
        size = self._state_size
        if not size:
            return {}
        if self.kind.suffix == NN:
            halves = memory[:, : size // 2], memory[:, size // 2 : size]
            return {tensors.MEMORY_OUT + name: half for name, half in zip(tensors.MEMORY_HALVES, halves, strict=True)}
        return {
            tensors.MEMORY_OUT: tf.reshape(self._actor.remember(memory, discrete), [-1, 1, self._actor.memory_size])
        }

    def _continuous(self, distribution: ActionDistribution) -> dict[str, Tensor]:
        if not self._actions.continuous:
            return {}
        # C# supplies the noise, because Barracuda gets a graph's own Gaussian draws wrong.
        action = self._actor.squash(distribution.gaussian(_input(tensors.EPSILON, self._actions.continuous)))
        outputs = {tensors.CONTINUOUS if self.kind.split_names else tensors.ACTION: action}
        if self.kind.version == 3:
            outputs[tensors.DETERMINISTIC + tensors.CONTINUOUS] = self._actor.squash(distribution.mean)
        return outputs

    def _discrete(self, distribution: ActionDistribution) -> dict[str, Tensor]:
        if not (logits := distribution.logits):
            return {}
        if self.kind.version == 2:
            # C# takes each branch's softmax itself. Logits keep a masked choice at exactly 0, and need no division.
            return {tensors.DISCRETE if self.kind.split_names else tensors.ACTION: tf.concat(logits, axis=1)}
        sampled = [tf.random.categorical(branch, 1, tf.int32) for branch in logits]
        likeliest = [tf.expand_dims(tf.argmax(branch, axis=1), 1) for branch in logits]
        return {
            tensors.DISCRETE: tf.concat(sampled, axis=1),
            tensors.DETERMINISTIC + tensors.DISCRETE: tf.concat(likeliest, axis=1),
        }

    def _constants(self) -> dict[str, np.ndarray]:
        """Each has rank 1 and the one type that Sentis reads it as."""
        actions = self._actions
        floats: dict[str, list[int]] = {
            tensors.VERSION: [self.kind.version],
            tensors.MEMORY_SIZE: [self._state_size if self.kind.suffix == NN else self._actor.memory_size],
        }
        integers = {}
        if not self.kind.split_names:
            integers[tensors.IS_CONTINUOUS] = [int(actions.continuous > 0)]
            integers[tensors.ACTION_SIZE] = [actions.continuous or actions.choices]
        if self.kind.split_names and actions.continuous:
            floats[tensors.CONTINUOUS_SIZE] = [actions.continuous]
        if self.kind.split_names and actions.branches:
            floats[tensors.DISCRETE_SIZES] = [*actions.branches] if self.kind.version == 3 else [actions.choices]
        constants: dict[str, np.ndarray] = {name: np.array(value, np.float32) for name, value in floats.items()}
        return constants | {name: np.array(value, np.int32) for name, value in integers.items()}


def _input(name: str, *shape: int) -> Tensor:
    """No output depends on an input of size 0, so freezing drops it."""
    return v1.placeholder(tf.float32, (None, *shape), name)


def _from_barracuda(entities: Tensor) -> Tensor:
    """C# writes entity after entity, into a tensor that Barracuda stores with its last two axes swapped."""
    return tf.reshape(tf.transpose(entities, [0, 2, 1]), [-1, *entities.shape[1:]])


def _weight(weights: Mapping[str, np.ndarray], name: str, session: Session) -> np.ndarray:
    if name not in weights:
        raise ExportError(f"the weights lack {name}.")
    value, shape = weights[name], tuple(session.variables[name].shape)
    if np.shape(value) != shape:
        raise ExportError(f"{name} has shape {np.shape(value)}, but the network needs {shape}.")
    if not np.isfinite(value).all():
        raise ExportError(f"{name} holds NaN or infinity. Export an earlier checkpoint.")
    return value
