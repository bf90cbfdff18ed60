"""The body of every network: an encoder per input, a join, a trunk and memory. Any stage may be empty."""

from collections.abc import Sequence
from enum import Enum

import attrs
import numpy as np

from tf_trainers.graph.images import image_features
from tf_trainers.graph.layers import Weights, hidden_layers, lstm, swish
from tf_trainers.graph.normalizer import Normalizer
from tf_trainers.graph.tensorflow import Tensor, tf
from tf_trainers.settings import EncoderType, NetworkSettings
from tf_trainers.specs import BehaviorSpec, SensorKind


class Activation(str, Enum):
    SWISH = "swish"
    TANH = "tanh"


@attrs.frozen
class BodyPlan:
    """The stages of one body. It is stored with each checkpoint."""

    width: int
    normalize: bool = False
    image_encoder: EncoderType = EncoderType.SIMPLE
    camera_layers: int = 0
    vector_layers: int = 0
    trunk_layers: int = 0
    memory_size: int = 0  # The LSTM's cell and output together.
    activation: Activation = Activation.SWISH
    previous_action: bool = False  # Whether the LSTM also reads the last choices, as in the original's policies.

    @classmethod
    def from_settings(cls, settings: NetworkSettings, spec: BehaviorSpec) -> "BodyPlan":
        cameras = sum(sensor.kind == SensorKind.IMAGE for sensor in spec.sensors)
        has_vector = any(sensor.kind == SensorKind.VECTOR and sensor.shape[0] for sensor in spec.sensors)
        layers = max(settings.num_layers, 1)
        # Several inputs must meet before the hidden layers, or none could change what another means.
        joined = cameras + has_vector > 1
        return cls(
            width=settings.hidden_units,
            normalize=settings.normalize and has_vector,
            image_encoder=settings.vis_encode_type,
            camera_layers=1 if joined else layers,
            vector_layers=0 if joined else layers,
            trunk_layers=layers if joined else 0,
            memory_size=settings.memory.memory_size if settings.memory else 0,
        )


@attrs.frozen
class Body:
    """A pure function of its weights and inputs. It returns parts, which the next layer takes side by side."""

    plan: BodyPlan
    weights: Weights
    memory_weights: Weights
    normalizer: Normalizer | None
    trunk_name: str = "encoder"
    remembered: tuple[int, ...] = ()  # The sizes of the branches whose last choices follow the LSTM's state in memory.

    @property
    def memory_size(self) -> int:
        return self.plan.memory_size + len(self.remembered)

    def __call__(self, obs: Sequence[Tensor], memory: Tensor, length: int = 1) -> tuple[list[Tensor], Tensor]:
        """Features, and the memory after each row. Rows come in sequences of `length`."""
        return self.think(self.encode(obs), memory, length)

    def encode(self, obs: Sequence[Tensor]) -> list[Tensor]:
        """The stages before the join."""
        return [*self.cameras(obs), *self.vector(obs)]

    def cameras(self, obs: Sequence[Tensor]) -> list[Tensor]:
        parts = []
        for number, image in enumerate(_of_kind(obs, SensorKind.IMAGE)):
            name = f"main_graph_0_encoder{number}"
            features = image_features(self.weights / name, image, self.plan.image_encoder)
            parts += self._hidden(f"{name}/flat_encoding/{name}", [features], self.plan.camera_layers)
        return parts

    def vector(self, obs: Sequence[Tensor]) -> list[Tensor]:
        sensors = [sensor for sensor in _of_kind(obs, SensorKind.VECTOR) if sensor.shape[1]]
        if not sensors:
            return []
        vector = tf.concat(sensors, axis=1) if len(sensors) > 1 else sensors[0]
        if self.normalizer:
            vector = self.normalizer(vector)
        return self._hidden("main_graph_0", [vector], self.plan.vector_layers)

    def think(self, parts: Sequence[Tensor], memory: Tensor, length: int = 1) -> tuple[list[Tensor], Tensor]:
        """The stages after the join."""
        features = self._hidden(self.trunk_name, parts, self.plan.trunk_layers)
        if not self.plan.memory_size:
            return features, memory
        if self.remembered:
            features = [*features, _one_hot(memory[:, self.plan.memory_size : self.memory_size], self.remembered)]
            memory = memory[:, : self.plan.memory_size]  # `Actor.remember` adds the new choices, once they are drawn.
        output, memory = lstm(self.memory_weights, features, memory, length)
        return [output], memory

    def _hidden(self, name: str, parts: Sequence[Tensor], count: int) -> list[Tensor]:
        activation = tf.tanh if self.plan.activation == Activation.TANH else swish
        return hidden_layers(self.weights / name, parts, count, self.plan.width, activation)


def _one_hot(choices: Tensor, branches: tuple[int, ...]) -> Tensor:
    """[N, branches] floats to [N, choices], in plain arithmetic that every Unity runs."""
    spread = np.repeat(np.eye(len(branches), dtype=np.float32), branches, axis=1)
    distance = tf.matmul(choices, spread) - np.concatenate([np.arange(size, dtype=np.float32) for size in branches])
    at_least, beyond = (tf.minimum(tf.nn.relu(each), 1.0) for each in (distance + 1.0, distance))
    return at_least - beyond


def _of_kind(obs: Sequence[Tensor], kind: SensorKind) -> list[Tensor]:
    return [sensor for sensor in obs if sensor.shape.rank == kind.value + 1]
