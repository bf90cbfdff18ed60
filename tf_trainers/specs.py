"""What a behavior observes and does, in the one form that every era is converted to."""

import re
import zlib
from dataclasses import dataclass
from enum import Enum
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

Version = tuple[int, int, int]


def parse_version(text: str) -> Version:
    """The leading numbers: `1.7.2-preview` is (1, 7, 2), and `2` is (2, 0, 0)."""
    numbers = re.match(r"(\d+)(?:\.(\d+))?(?:\.(\d+))?", text.strip())
    if not numbers:
        raise ValueError(f"{text!r} is not a version such as 2.0.1")
    major, minor, patch = (int(number or 0) for number in numbers.groups())
    return major, minor, patch


def parse_package(text: str) -> Version:
    """A version of Unity's package as a user gives it."""
    version = parse_version(text.strip().lower().removeprefix("v"))
    refuse_python_release(version)
    return version


def refuse_python_release(version: Version) -> None:
    if (0, 16, 0) <= version < (1, 0, 0):
        number = ".".join(map(str, version))
        raise ValueError(f"{number} is a Python release. Give the version in Packages/manifest.json")


def behavior_seed(seed: int, behavior_name: str) -> int:
    return seed + zlib.crc32(behavior_name.encode())


class SensorKind(Enum):
    """The value is the rank of the sensor's shape."""

    VECTOR = 1
    ENTITIES = 2
    IMAGE = 3


@dataclass(frozen=True)
class SensorSpec:
    shape: tuple[int, ...]  # (size,), (most entities, features) or (height, width, channels)
    name: str = ""
    is_goal: bool = False
    is_bytes: bool = False  # Pixels of 0 to 255 that stand for 0 to 1; used wherever that loses nothing.

    @property
    def kind(self) -> SensorKind:
        return SensorKind(len(self.shape))

    @property
    def dtype(self) -> type:
        return np.uint8 if self.is_bytes else np.float32


@dataclass(frozen=True)
class ActionSpec:
    continuous: int = 0
    branches: tuple[int, ...] = ()  # The number of choices on each discrete branch.

    @property
    def choices(self) -> int:
        """The width of an action mask."""
        return sum(self.branches)

    @property
    def branch_bounds(self) -> list[tuple[int, int]]:
        """Where each branch starts and stops in an action mask."""
        return list(pairwise(accumulate(self.branches, initial=0)))


@dataclass(frozen=True)
class BehaviorSpec:
    sensors: tuple[SensorSpec, ...]
    actions: ActionSpec


def describe_spec(spec: BehaviorSpec) -> str:
    """All that the networks depend on. Vectors are joined end to end, so only their total counts."""
    shapes = {kind: [sensor.shape for sensor in spec.sensors if sensor.kind == kind] for kind in SensorKind}
    parts = [f"{sum(shape[0] for shape in shapes[SensorKind.VECTOR])} vector observations"]
    parts += [f"a camera of {width}x{height}x{channels}" for height, width, channels in shapes[SensorKind.IMAGE]]
    parts += [f"a buffer sensor of {most}x{size}" for most, size in shapes[SensorKind.ENTITIES]]
    if spec.actions.continuous:
        parts.append(f"{spec.actions.continuous} continuous actions")
    if spec.actions.branches:
        parts.append(f"branches of {list(spec.actions.branches)}")
    return ", ".join(parts)


class BehaviorId(NamedTuple):
    """One team of a behavior. Settings and models go by `name` alone."""

    name: str
    team: int = 0

    @classmethod
    def parse(cls, text: str) -> BehaviorId:
        """Splits `Name?team=1` at the final suffix only, since a name may hold any character."""
        parts = re.fullmatch(r"(.*)\?team=(-?\d+)", text, re.DOTALL)
        return cls(parts[1], int(parts[2])) if parts else cls(text)

    def __str__(self) -> str:
        return f"{self.name}?team={self.team}"


@dataclass(frozen=True)
class GameInfo:
    """What a game says about itself in the handshake."""

    protocol: str  # As sent, such as `API-10` or `1.5.0`.
    package: Version  # Of the Unity package. SDK 0.10 is (0, 10, 0).
