"""Works out a PyTorch policy's sensors. Its weights tell only part, and the game or an exported model the rest."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tf_trainers.errors import CheckpointError, ExportError
from tf_trainers.graph.images import feature_count
from tf_trainers.saving.export import tensors
from tf_trainers.saving.readers.torch_layout import TorchNetwork
from tf_trainers.specs import BehaviorSpec, SensorKind, SensorSpec

if TYPE_CHECKING:
    import onnx


class Sensors(NamedTuple):
    specs: tuple[SensorSpec, ...]
    split_is_known: bool = True

    def of_kind(self, kind: SensorKind) -> dict[int, SensorSpec]:
        return {number: sensor for number, sensor in enumerate(self.specs) if sensor.kind == kind}


def find_sensors(source: Path, actor: TorchNetwork, game: BehaviorSpec | None, models: Iterable[Path]) -> Sensors:
    """The first account of them that fits the weights."""
    for sensors in _accounts(actor, game, models):
        if sensors and _fits(sensors, actor):
            return sensors
    unknown = "the shapes and order of its sensors" + (", or which are goals" if actor.hypernetwork else "")
    in_game = " Those of the game do not fit its weights." if game else ""
    raise CheckpointError(
        f"The checkpoint {source} does not record {unknown}.{in_game} Put the run's .onnx file beside it, or resume "
        "the run with the game that it was trained on."
    )


def _accounts(actor: TorchNetwork, game: BehaviorSpec | None, models: Iterable[Path]) -> Iterator[Sensors | None]:
    if game:
        yield Sensors(game.sensors)
    for path in models:
        with suppress(ExportError, OSError, ValueError, LookupError, TypeError):  # A damaged model is passed over.
            yield _from_model(path, actor)
    yield _around(actor, [], {})


def _from_model(path: Path, actor: TorchNetwork) -> Sensors | None:
    # Importing ONNX takes a while, and a run with a game never gets here.
    from tf_trainers.saving.export.model_file import camera_numbers, describe_onnx, load_onnx

    model = load_onnx(path)
    file, goals = describe_onnx(model), _goal_inputs(model)
    numbered = {
        int(name.removeprefix("obs_")): SensorSpec(shape, is_goal=name in goals)
        for name, shape in file.inputs.items()
        if name.startswith("obs_")
    }
    if file.number(tensors.VERSION) < 3:  # Up to 0.25, only buffer sensors had such an input.
        cameras = [SensorSpec(file.inputs[f"{tensors.CAMERA}{number}"]) for number in camera_numbers(file)]
        return _around(actor, cameras, numbered)
    return Sensors(_in_order(numbered))


def _goal_inputs(model: onnx.ModelProto) -> set[str]:
    """Every tensor that the hypernetwork's first layer depends on."""
    producers = {name: node for node in model.graph.node for name in node.output}
    firsts = [node for node in model.graph.node if any(name.endswith("hypernet.0.weight") for name in node.input)]
    found, waiting = set(), [node.input[0] for node in firsts]
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += producers[name].input if name in producers else []
    return found


def _around(actor: TorchNetwork, cameras: list[SensorSpec], entities: dict[int, SensorSpec]) -> Sensors | None:
    """Adds the vectors that the weights tell of. None if they do not tell which of them come before a camera."""
    if len(cameras) != len(actor.cameras):
        return None
    vector = (SensorSpec((actor.vector_size,)),) if actor.vector_size else ()
    if actor.joins_vectors:
        return Sensors((*cameras, *vector), split_is_known=not vector)
    placed = entities | dict(zip(actor.cameras, cameras, strict=True))
    for number, scope in actor.normalizers.items():
        placed[number] = SensorSpec(actor[f"{scope}.normalizer.running_mean"].shape)
    if actor.normalizers or not vector:
        return Sensors(_in_order(placed))
    specs = _in_order(placed)
    gaps = [number for number in range(len(specs)) if number not in placed]
    if gaps and gaps[0] < max(actor.cameras, default=0):
        return None
    return Sensors((*specs, *vector), split_is_known=False)


def _in_order(numbered: dict[int, SensorSpec]) -> tuple[SensorSpec, ...]:
    """A sensor of size 0 leaves a gap in the numbers."""
    if (count := max(numbered, default=-1) + 1) > 10_000:
        raise ValueError(f"it numbers {count} sensors")
    return tuple(numbered.get(number, SensorSpec((0,))) for number in range(count))


def _fits(sensors: Sensors, actor: TorchNetwork) -> bool:
    if not all(1 <= len(sensor.shape) <= 3 for sensor in sensors.specs):
        return False
    vectors, entities, cameras = map(sensors.of_kind, SensorKind)
    if sum(sensor.shape[0] for sensor in vectors.values()) != actor.vector_size:
        return False
    if not (len(cameras) == len(actor.cameras) if actor.joins_vectors else list(cameras) == list(actor.cameras)):
        return False
    embedded = [actor[f"{scope}.self_ent_encoder.seq_layers.0.weight"].shape[1] for scope in actor.entities.values()]
    if embedded != [actor.context_width + sensor.shape[1] for sensor in entities.values()]:
        return False
    goal = sum(joined_width(sensor, actor.width) for sensor in sensors.specs if sensor.is_goal)
    if actor.hypernetwork and goal != actor[f"{actor.hypernetwork}.0.weight"].shape[1]:
        return False
    return all(_camera_fits(*pair, actor) for pair in zip(cameras.values(), actor.cameras.values(), strict=True))


def _camera_fits(sensor: SensorSpec, scope: str, actor: TorchNetwork) -> bool:
    first = next(iter(actor.convolutions(scope)), None)
    if first and actor[f"{first}.weight"].shape[1] != sensor.shape[2]:
        return False
    return feature_count(sensor.shape, actor.image_encoder) == actor[f"{actor.camera_dense(scope)}.weight"].shape[1]


def joined_width(sensor: SensorSpec, hidden_units: int) -> int:
    """How many of the joined features are this sensor's own. Buffer sensors meet in the attention instead."""
    return {SensorKind.VECTOR: sensor.shape[0], SensorKind.IMAGE: hidden_units}.get(sensor.kind, 0)
