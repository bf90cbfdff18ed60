"""From a saved run of any era to a model that one Unity package loads, with no game and no config."""

from __future__ import annotations  # Or reading a signature would look up classes that load only later.

import filecmp
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from tf_trainers.errors import CheckpointError, ExportError
from tf_trainers.file_names import MODELS, NN, ONNX, file_name
from tf_trainers.files import move_aside, written_aside
from tf_trainers.results.layout import SavedBehavior, choose_behavior, find_behaviors
from tf_trainers.saving.export import ModelKind, export_file, kind_for, refusals
from tf_trainers.saving.export.kinds import kinds_for, version_2
from tf_trainers.specs import BehaviorSpec, SensorKind, SensorSpec, Version, refuse_python_release

if TYPE_CHECKING:
    from tf_trainers.policy.architecture import Architecture
    from tf_trainers.saving.checkpoint import Checkpoint

logger = logging.getLogger(__name__)

CAMERA = "camera"
Sensors = Sequence[int | str]  # In the game's order: each vector sensor's size, and CAMERA for each camera.


def export(
    path: Path, package: Version, out: Path, behavior: str | None = None, sensors: Sensors | None = None
) -> list[Path]:
    """`path` is a run, a behavior's folder, a checkpoint or a frozen graph.

    `out` is an .onnx or .nn file, or a folder, in which each behavior gets the kind of file that suits the package.
    """
    refuse_python_release(package)
    behaviors = choose_behavior(find_behaviors(path), behavior)
    is_folder = out.is_dir() or not out.suffix[1:].isalpha()  # As in models-3.0.
    if not is_folder and out.suffix.lower() not in MODELS:
        raise ExportError(f"{out} must end in {ONNX} or {NN}, or be a folder.")
    if len(behaviors) > 1 and (sensors or not is_folder):
        names = ", ".join(each.name for each in behaviors)
        remedy = "" if sensors else ", or give --out a folder"
        raise ExportError(f"{path} holds the behaviors {names}. Choose one with --behavior{remedy}.")
    written, failures = [], []
    for each in behaviors:
        try:
            written.append(export_behavior(each, package, out, sensors, is_folder))
        except (CheckpointError, ExportError) as error:
            failures.append(error)
    if failures:
        raise type(failures[0])("\n".join(map(str, failures))) from failures[0]
    return written


def export_behavior(
    behavior: SavedBehavior, package: Version, out: Path, sensors: Sensors | None = None, is_folder: bool = True
) -> Path:
    """A different file of the same name is kept aside."""
    if behavior.source.suffix.lower() in MODELS and behavior.source.is_file():
        raise ExportError(f"{behavior.source} is a finished model. Export from its run's checkpoint or frozen graph.")
    from tf_trainers.saving.loading import open_checkpoint  # It imports TensorFlow.

    if not (checkpoint := open_checkpoint(behavior.source, behavior.name)):
        raise CheckpointError(f"{behavior.source} holds no checkpoint that tf-trainers can read.")
    architecture = _with_sensors(checkpoint, sensors) if sensors else checkpoint.architecture
    if is_folder:
        out = out / (file_name(behavior.name) + _suffix_for(architecture, package))
    kind = _kind(checkpoint, architecture, package, out.suffix, checkpoint.split_is_known or bool(sensors))
    with written_aside(out) as draft:
        try:
            export_file(architecture, checkpoint.variables, kind, draft)
        except ExportError as error:
            raise ExportError(f"{checkpoint.source} cannot be exported: {error.__cause__}") from error
        if out.exists() and not filecmp.cmp(out, draft, shallow=False):
            move_aside(out)
    logger.info("Exported %s (version %d) from %s, step %d.", out, kind.version, checkpoint.source, checkpoint.step)
    return out


def _suffix_for(architecture: Architecture, package: Version) -> str:
    return NN if package < (2, 0, 0) and refusals(kinds_for(architecture, package)[0], package) else ONNX


def _kind(
    checkpoint: Checkpoint, architecture: Architecture, package: Version, suffix: str, split_is_known: bool
) -> ModelKind:
    try:
        kind = kind_for(architecture, package, suffix)
    except ExportError as error:
        other = _suffix_for(architecture, package)
        works = any(each.suffix == other and not refusals(each, package) for each in kinds_for(architecture, package))
        raise ExportError(f"{checkpoint.source}: {error}" + (f" Export a {other} file." if works else "")) from error
    if kind.version == 2 or split_is_known:
        return kind
    # Version 2 takes all vector sensors as one input, so it needs no split.
    if not refusals(joined := version_2(architecture, kind), package):
        return joined
    raise ExportError(
        f"{checkpoint.source} has memory, so this package needs an input for each sensor, and the checkpoint does not "
        f"record how its observations are split. {_how_to_list_sensors(checkpoint)}"
    )


def _with_sensors(checkpoint: Checkpoint, sensors: Sensors) -> Architecture:
    spec = checkpoint.architecture.spec
    cameras, total = _cameras_and_total(checkpoint)
    if sensors.count(CAMERA) != len(cameras) or sum(size for size in sensors if isinstance(size, int)) != total:
        raise ExportError(f"--sensors does not fit {checkpoint.source}. {_how_to_list_sensors(checkpoint)}")
    split = tuple(SensorSpec((size,)) if isinstance(size, int) else cameras.pop(0) for size in sensors)
    if not checkpoint.split_is_known:
        return attrs.evolve(checkpoint.architecture, spec=BehaviorSpec(split, spec.actions))
    if [sensor.shape for sensor in split] != (recorded := [sensor.shape for sensor in spec.sensors]):
        raise ExportError(f"{checkpoint.source} records other sensors: {recorded}. Leave out --sensors.")
    return checkpoint.architecture


def _cameras_and_total(checkpoint: Checkpoint) -> tuple[list[SensorSpec], int]:
    sensors = checkpoint.architecture.spec.sensors
    total = sum(sensor.shape[0] for sensor in sensors if sensor.kind == SensorKind.VECTOR)
    return [sensor for sensor in sensors if sensor.kind == SensorKind.IMAGE], total


def _how_to_list_sensors(checkpoint: Checkpoint) -> str:
    cameras, total = _cameras_and_total(checkpoint)
    example = ",".join([*[CAMERA] * len(cameras), str(total)])
    places = f", and `{CAMERA}` in the place of each camera (it has {len(cameras)})" if cameras else ""
    return (
        f"List the agent's sensors in the order of their names: sizes that add up to {total}{places}. "
        f"With a single vector sensor, that may be --sensors {example}"
    )
