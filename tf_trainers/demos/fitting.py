"""A file or a folder of demonstrations, checked against the behavior that will learn from them."""

import logging
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from tf_trainers.demos.actions import describe_actions
from tf_trainers.demos.reader import Demonstration, read_demonstration
from tf_trainers.errors import DemoError
from tf_trainers.experience.steps import Steps, concatenate
from tf_trainers.specs import BehaviorSpec, SensorKind, SensorSpec, Version

logger = logging.getLogger(__name__)


def load_demonstrations(
    path: str | Path,
    spec: BehaviorSpec,
    *,
    package: Version = (0, 0, 0),
    float_order: str = "auto",
    shifted: bool | None = None,
) -> Steps:
    """Every episode under its own number, in the behavior's own sensors. The keywords are `read_demonstration`'s."""
    parts, episodes = [], 0
    for file in find_demonstrations(path):
        demo = read_demonstration(file, actions=spec.actions, package=package, float_order=float_order, shifted=shifted)
        if demo.spec.actions != spec.actions:
            raise _misfit(file, describe_actions(demo.spec.actions), describe_actions(spec.actions))
        obs = _observations(file, demo, spec.sensors)
        parts.append(demo.steps._replace(obs=obs, episode=demo.steps.episode + episodes))
        episodes += demo.steps.episode[-1] + 1
    return concatenate(parts)


class Demonstrations:
    """The recordings of one behavior. Cloning and GAIL often name the same path, and then share one copy."""

    def __init__(self, spec: BehaviorSpec, package: Version = (0, 0, 0), float_order: str = "auto") -> None:
        self.load = cache(partial(load_demonstrations, spec=spec, package=package, float_order=float_order))


def find_demonstrations(path: str | Path) -> list[Path]:
    """The file itself, or the .demo files directly in a folder, by name."""
    place = Path(str(path).replace("\\", "/")).expanduser()  # Configs written on Windows are run everywhere.
    if place.is_file():
        return [place]
    if not place.is_dir():
        raise DemoError(f"There is no demonstration at {place.absolute()}. Set demo_path to a .demo file or a folder.")
    # macOS leaves a hidden `._Name.demo` beside each file that it copies to another file system.
    files = sorted(file for file in place.glob("*.[dD][eE][mM][oO]") if not file.name.startswith("._"))
    if not files:
        raise DemoError(f"The folder {place} holds no .demo file. Set demo_path to the folder that does.")
    return files


def _observations(file: Path, demo: Demonstration, sensors: Sequence[SensorSpec]) -> tuple[np.ndarray, ...]:
    """Eras differ in where the vectors stand among the sensors, and in whether they are joined into one."""
    recorded_sizes, recorded_shapes = _layout(demo.spec.sensors)
    sizes, shapes = _layout(sensors)
    joinable = sum(recorded_sizes) == sum(sizes) and 1 in (len(recorded_sizes), len(sizes))
    if recorded_shapes != shapes or not (recorded_sizes == sizes or joinable):
        raise _misfit(file, _describe_sensors(demo.spec.sensors), _describe_sensors(sensors))

    vectors = [column for column in demo.steps.obs if column.ndim == 2 and column.size]
    others = [column for column in demo.steps.obs if column.ndim > 2]
    if recorded_sizes != sizes:
        logger.warning(
            "The demonstration %s has vectors of sizes %s, and the behavior of sizes %s. "
            "Taking their values to be in the same order.",
            *(file, recorded_sizes, sizes),
        )
        vectors = np.split(np.hstack(vectors), np.cumsum(sizes[:-1], dtype=int), axis=1)

    def column(sensor: SensorSpec) -> np.ndarray:
        if sensor.shape == (0,):
            return np.zeros((demo.steps.rows, 0), np.float32)
        readings = (vectors if sensor.kind is SensorKind.VECTOR else others).pop(0)
        if readings.dtype == sensor.dtype:
            return np.ascontiguousarray(readings)
        return np.rint(readings.clip(0, 1) * 255).astype(np.uint8) if sensor.is_bytes else readings / np.float32(255)

    return tuple(map(column, sensors))


def _layout(sensors: Sequence[SensorSpec]) -> tuple[list[int], list[tuple[int, ...]]]:
    """The sizes of the vectors that are not empty, and the shapes of the other sensors."""
    sizes = [sensor.shape[0] for sensor in sensors if sensor.kind is SensorKind.VECTOR and sensor.shape[0]]
    return sizes, [sensor.shape for sensor in sensors if sensor.kind is not SensorKind.VECTOR]


def _describe_sensors(sensors: Sequence[SensorSpec]) -> str:
    return f"observations of shapes {[sensor.shape for sensor in sensors]}"


def _misfit(file: Path, recorded: str, live: str) -> DemoError:
    return DemoError(
        f"The demonstration {file} has {recorded}, but the behavior has {live}. "
        "Record it again with this version of the game, or take it out of demo_path."
    )
