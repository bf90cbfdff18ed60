"""How each sensor's readings are laid out on the wire, and how they become arrays. Misfits raise ValueError."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tf_trainers.specs import SensorSpec
from tf_trainers.unity import images, limits, schema
from tf_trainers.unity.brains import Brain
from tf_trainers.unity.eras import Era

_CHANNELS_FIRST, _CHANNELS_LAST = (1, 2, 2), (2, 2, 1)  # Dimension properties.


@dataclass(frozen=True)
class WireSensor:
    spec: SensorSpec
    shape: tuple[int, ...]  # As the game declares it.
    properties: tuple[int, ...] = ()
    compressed: bool = False
    mapping: tuple[int, ...] = ()  # The channel of each compressed plane.
    floats_channels_first: bool = False
    states: int = 0  # If set, each float is the index of one of this many states.

    @property
    def float_count(self) -> int:
        """The length of one uncompressed reading."""
        return math.prod(self.shape)

    def from_floats(self, floats: np.ndarray) -> np.ndarray:
        """[N, float_count] to [N, *spec.shape]."""
        if self.states:
            if floats.min() < 0 or floats.max() >= self.states:
                raise ValueError(f"a discrete observation is outside 0 to {self.states - 1}")
            self._check_room(len(floats))
            one_hot = floats.astype(np.int32)[..., None] == np.arange(self.states)
            return one_hot.reshape(len(floats), -1).astype(np.float32)
        if self.floats_channels_first:
            return np.ascontiguousarray(floats.reshape(len(floats), *self.shape).transpose(0, 2, 3, 1))
        return floats if len(self.shape) == 1 else floats.reshape(len(floats), *self.spec.shape)

    def from_images(self, files: Sequence[bytes]) -> np.ndarray:
        """One compressed reading per agent to [N, *spec.shape]."""
        self._check_room(len(files))
        height, width, channels = self.spec.shape
        readings: np.ndarray = np.empty((len(files), height, width, channels), self.spec.dtype)
        for row, data in enumerate(files):
            planes = images.decode_planes(data)
            if planes.shape[:2] != (height, width):
                raise ValueError(f"an image is {planes.shape[1]}x{planes.shape[0]}, but the first was {width}x{height}")
            readings[row] = images.to_channels(planes, channels, self.mapping)
        return readings

    def _check_room(self, agents: int) -> None:
        if agents * math.prod(self.spec.shape) * (1 if self.spec.is_bytes else 4) > limits.DECODED_BYTES:
            raise ValueError(f"{agents} readings of {self.spec.shape} pass the limit of {limits.DECODED_BYTES:,} bytes")


def describe_sensors(brain: Brain, record: Any, era: Era, float_order: str = "auto") -> tuple[WireSensor, ...]:
    """A behavior's sensors, from one of its AgentInfo records. The one vector of the oldest eras comes last."""
    if len(record.cameras) != len(brain.cameras):
        raise ValueError(f"a record has {len(record.cameras)} images for {len(brain.cameras)} cameras")
    sensors = [
        WireSensor(_compressed_spec(file, shape, shape[2], ()), shape, compressed=True)
        for shape, file in zip(brain.cameras, record.cameras, strict=True)
    ]
    sensors += [_describe(observation, era, float_order) for observation in record.observations]
    if brain.vector_size > 0:
        stack = max(brain.stack, 1)
        spec = SensorSpec((brain.vector_size * stack,))
        states = brain.vector_size if brain.vector_is_states else 0
        sensors.append(WireSensor(spec, (stack,) if states else spec.shape, states=states))
    return tuple(sensors)


def _describe(observation: Any, era: Era, float_order: str) -> WireSensor:
    shape, properties = tuple(observation.shape), tuple(observation.properties)
    labels = {"name": observation.name, "is_goal": observation.kind == schema.GOAL}
    if len(shape) not in ((3,) if observation.compression else (1, 2, 3)) or min(shape) < 0:
        raise ValueError(f"sensor {observation.name!r} has shape {shape}, which is no vector, entity list or image")
    if len(shape) < 3:
        return WireSensor(SensorSpec(shape, **labels), shape, properties)

    channels_first = properties == _CHANNELS_FIRST or (
        era.shapes_are_channels_first and properties not in ((), _CHANNELS_LAST)
    )
    height, width, channels = (*shape[1:], shape[0]) if channels_first else shape
    transposed = channels_first and (era.floats_are_channels_first if float_order == "auto" else float_order == "chw")
    if observation.compression:
        mapping = tuple(observation.mapping)
        spec = _compressed_spec(observation.image, shape, channels, mapping, **labels)
        return WireSensor(spec, shape, properties, compressed=True, mapping=mapping, floats_channels_first=transposed)
    spec = SensorSpec((height, width, channels), **labels)
    return WireSensor(spec, shape, properties, floats_channels_first=transposed)


def _compressed_spec(
    file: bytes, declared: tuple[int, ...], channels: int, mapping: tuple[int, ...], **labels: Any
) -> SensorSpec:
    """The file's own height and width are the truth: games have declared the three sizes in four different orders."""
    height, width, _ = images.decode_planes(file).shape
    remainder = sum(declared) - height - width
    if sorted(declared) == sorted((height, width, remainder)):
        channels = remainder
    if not 0 < channels <= limits.IMAGE_PLANES or len(mapping) > 3 * limits.IMAGE_PLANES:
        raise ValueError(f"an image has {channels} channels, outside the limit of 1 to {limits.IMAGE_PLANES}")
    if mapping and {channel for channel in mapping if channel >= 0} != set(range(channels)):
        raise ValueError(f"the channel mapping {list(mapping)} does not fit an image of {channels} channels")
    return SensorSpec((height, width, channels), is_bytes=not images.averages_planes(channels, mapping), **labels)
