"""The body of every network: an encoder per input, a join, a trunk and memory. Any stage may be empty."""

from collections.abc import Sequence
from enum import StrEnum

import attrs
import numpy as np

from tf_trainers.graph.attention import encode_entities
from tf_trainers.graph.hypernetwork import conditioned_dense
from tf_trainers.graph.images import image_features, torch_dense_activation
from tf_trainers.graph.layers import Weights, hidden_layers, swish
from tf_trainers.graph.lstm import lstm
from tf_trainers.graph.normalizer import Normalizer
from tf_trainers.graph.tensorflow import Tensor, tf
from tf_trainers.settings import ConditioningType, EncoderType, NetworkSettings
from tf_trainers.specs import BehaviorSpec, SensorKind, SensorSpec


class Activation(StrEnum):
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
    torch_images: bool = False  # The PyTorch trainer's activations and padding in the camera encoders.
    clip_vector: bool = False  # To -5..5, which is all that a PyTorch critic's normalizer did if it was never updated.
    attention_width: int = 128  # Of the attention over buffer sensors, where there are any.
    hypernetwork: bool = False  # Whether the goal sensors compute the kernel of the trunk's last layer.

    @classmethod
    def from_settings(cls, settings: NetworkSettings, spec: BehaviorSpec) -> BodyPlan:
        cameras = sum(sensor.kind == SensorKind.IMAGE for sensor in spec.sensors)
        has_vector = any(sensor.kind == SensorKind.VECTOR and sensor.shape[0] for sensor in spec.sensors)
        has_entities = any(sensor.kind == SensorKind.ENTITIES for sensor in spec.sensors)
        goals = [sensor for sensor in spec.sensors if sensor.is_goal and sensor.kind != SensorKind.ENTITIES]
        hypernetwork = settings.goal_conditioning_type == ConditioningType.HYPER and any(all(g.shape) for g in goals)
        layers = max(settings.num_layers, 1)
        # Several inputs must meet before the hidden layers, or none could change what another means.
        joined = cameras + has_vector > 1 or has_entities or hypernetwork
        return cls(
            width=settings.hidden_units,
            normalize=settings.normalize and has_vector,
            image_encoder=settings.vis_encode_type,
            camera_layers=1 if joined else layers,
            vector_layers=0 if joined else layers,
            trunk_layers=layers if joined else 0,
            memory_size=settings.memory.memory_size if settings.memory else 0,
            hypernetwork=hypernetwork,
        )


def num_layers(plan: BodyPlan) -> int:
    """As a config would give it."""
    return plan.trunk_layers or max(plan.vector_layers, plan.camera_layers)


def describe_plan(plan: BodyPlan) -> str:
    return (
        f"hidden_units {plan.width}, num_layers {num_layers(plan)}, normalize {str(plan.normalize).lower()}, "
        f"memory_size {plan.memory_size}, vis_encode_type {plan.image_encoder.value}"
    ) + (", goal_conditioning_type hyper" if plan.hypernetwork else "")


@attrs.frozen
class Body:
    """A pure function of its weights and inputs. It returns parts, which the next layer takes side by side."""

    plan: BodyPlan
    weights: Weights
    memory_weights: Weights
    normalizer: Normalizer | None
    trunk_name: str = "encoder"
    remembered: tuple[int, ...] = ()  # The sizes of the branches whose last choices follow the LSTM's state in memory.
    sensors: tuple[SensorSpec, ...] = ()  # They tell a hypernetwork where the goals are.

    @property
    def memory_size(self) -> int:
        return self.plan.memory_size + len(self.remembered)

    def __call__(self, obs: Sequence[Tensor], memory: Tensor, length: int = 1) -> tuple[list[Tensor], Tensor]:
        """Features, and the memory after each row. Rows come in sequences of `length`."""
        return self.think(self.encode(obs), memory, length)

    def encode(self, obs: Sequence[Tensor]) -> list[Tensor]:
        """The stages before the join."""
        parts = [*self.cameras(obs), *self.vector(obs)]
        if entities := [sensor for sensor in _of_kind(obs, SensorKind.ENTITIES) if all(sensor.shape[1:])]:
            parts.append(encode_entities(self.weights / "attention", entities, parts, self.plan.attention_width))
        return parts

    def cameras(self, obs: Sequence[Tensor]) -> list[Tensor]:
        plan, parts = self.plan, []
        activation = torch_dense_activation(plan.image_encoder) if plan.torch_images else self._activation
        for number, image in enumerate(_of_kind(obs, SensorKind.IMAGE)):
            name = f"main_graph_0_encoder{number}"
            features = image_features(self.weights / name, image, plan.image_encoder, plan.torch_images)
            scope = self.weights / f"{name}/flat_encoding/{name}"
            parts += hidden_layers(scope, [features], plan.camera_layers, plan.width, activation)
        return parts

    def vector(self, obs: Sequence[Tensor]) -> list[Tensor]:
        sensors = [sensor for sensor in _of_kind(obs, SensorKind.VECTOR) if sensor.shape[1]]
        if not sensors:
            return []
        vector = tf.concat(sensors, axis=1) if len(sensors) > 1 else sensors[0]
        if self.normalizer:
            vector = self.normalizer(vector)
        elif self.plan.clip_vector:
            vector = tf.clip_by_value(vector, -5.0, 5.0)
        return self._hidden("main_graph_0", [vector], self.plan.vector_layers)

    def think(self, parts: Sequence[Tensor], memory: Tensor, length: int = 1) -> tuple[list[Tensor], Tensor]:
        """The stages after the join."""
        features = self._trunk(parts)
        if not self.plan.memory_size:
            return features, memory
        if self.remembered:
            features = [*features, _one_hot(memory[:, self.plan.memory_size : self.memory_size], self.remembered)]
            memory = memory[:, : self.plan.memory_size]  # `Actor.remember` adds the new choices, once they are drawn.
        output, memory = lstm(self.memory_weights, features, memory, length)
        return [output], memory

    def _trunk(self, parts: Sequence[Tensor]) -> list[Tensor]:
        if not self.plan.hypernetwork:
            return self._hidden(self.trunk_name, parts, self.plan.trunk_layers)
        last = self.plan.trunk_layers - 1
        features = self._hidden(self.trunk_name, parts, last)
        weights = self.weights / f"{self.trunk_name}/hidden_{last}"
        return [swish(conditioned_dense(weights, features, self.goal(parts), self.plan.width))]

    def goal(self, parts: Sequence[Tensor]) -> list[Tensor]:
        """The goal sensors' share of what `encode` gave: their cameras, then their columns of the vector."""
        cameras = [sensor for sensor in self.sensors if sensor.kind == SensorKind.IMAGE]
        goal = [part for part, camera in zip(parts, cameras, strict=False) if camera.is_goal]
        start = 0
        for sensor in self.sensors:
            if sensor.kind == SensorKind.VECTOR and (size := sensor.shape[0]):
                if sensor.is_goal:
                    goal.append(parts[len(cameras)][:, start : start + size])
                start += size
        return goal

    def _hidden(self, name: str, parts: Sequence[Tensor], count: int) -> list[Tensor]:
        return hidden_layers(self.weights / name, parts, count, self.plan.width, self._activation)

    def _activation(self, x: Tensor) -> Tensor:
        return tf.tanh(x) if self.plan.activation == Activation.TANH else swish(x)


def _one_hot(choices: Tensor, branches: tuple[int, ...]) -> Tensor:
    """[N, branches] floats to [N, choices], in plain arithmetic that every Unity runs."""
    spread = np.repeat(np.eye(len(branches), dtype=np.float32), branches, axis=1)
    distance = tf.matmul(choices, spread) - np.concatenate([np.arange(size, dtype=np.float32) for size in branches])
    at_least, beyond = (tf.minimum(tf.nn.relu(each), 1.0) for each in (distance + 1.0, distance))
    return at_least - beyond


def _of_kind(obs: Sequence[Tensor], kind: SensorKind) -> list[Tensor]:
    return [sensor for sensor in obs if sensor.shape.rank == kind.value + 1]
