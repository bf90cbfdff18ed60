"""A game's observations as the fields of an agent's record, in each era's encoding."""

import io

import numpy as np

from tf_trainers.sandbox import wire
from tf_trainers.sandbox.eras import Era
from tf_trainers.sandbox.fields import Capability, Info, Observation, Wrapper
from tf_trainers.sandbox.games.game import Game
from tf_trainers.sandbox.options import Options

PLAIN, SHIFTABLE, VARIABLE = 1, 2, 4  # Unity's properties of a dimension.
Scene = tuple[int, ...] | None  # What `Game.draw` takes. None is a frame from before the episode: black.


def _labels(era: Era, number: int, dimensions: list[int], is_goal: bool = False) -> bytes:
    kind = wire.integer(Observation.IS_GOAL, is_goal and era.since("1.4.0"))
    if not era.since("1.5.0"):
        return kind
    return wire.integers(Observation.DIMENSIONS, dimensions) + kind + wire.text(Observation.NAME, f"Sensor{number}")


def _floats(values: bytes) -> bytes:
    return wire.message(Observation.FLOATS, wire.message(Wrapper.ITEMS, values))


def _photograph(path: str, width: int, height: int) -> np.ndarray:
    from PIL import Image

    with Image.open(path) as image:
        return np.asarray(image.convert("RGB").resize((width, height)))


class FloatSensor:
    """A vector or a buffer of entities. Only the values change, so the bytes around them are made once."""

    def __init__(self, game: Game, number: int, era: Era) -> None:
        shape = game.shapes[number]
        values = bytes(4 * int(np.prod(shape)))
        self._after = _labels(era, number, [VARIABLE, PLAIN] if len(shape) == 2 else [], number in game.goals)
        whole = wire.message(Info.OBSERVATIONS, wire.integers(Observation.SHAPE, shape) + _floats(values) + self._after)
        self._before = whole[: -len(values) - len(self._after)]

    def encode(self, who: np.ndarray, reading: np.ndarray) -> list[bytes]:
        return [self._before + row.tobytes() + self._after for row in reading.astype("<f4")]


class Camera:
    """Each scene is drawn and compressed once, so that the game stays nearly free to step."""

    def __init__(
        self, game: Game, shape: tuple[int, ...], number: int, era: Era, options: Options, capabilities: frozenset[int]
    ) -> None:
        self._game, self._era, self._gray = game, era, options.grayscale
        self._height, self._width, _ = shape
        self._depth = options.camera_stack or 1
        self._stacks: list[tuple[Scene, ...]] = [()] * game.size
        self._frames: dict[Scene, bytes] = {}
        self._backdrop = _photograph(options.backdrop, self._width, self._height) if options.backdrop else None

        channels = self._depth * (1 if self._gray else 3)
        stacked = self._depth > 1
        mapped = stacked and Capability.CHANNEL_MAPPING in capabilities and not options.no_channel_mapping
        # A stack goes as floats to a trainer that could not tell its planes apart.
        unreadable = Capability.CONCATENATED_PNG not in capabilities or (self._gray and not mapped)
        self._compressed = not (options.uncompressed or (stacked and unreadable))
        mapping = np.arange(channels).repeat(3 if self._gray else 1).tolist() if mapped and self._compressed else []

        shape, dimensions = (self._height, self._width, channels), [SHIFTABLE, SHIFTABLE, PLAIN]
        if era.package_version >= (3, 0, 0):
            shape, dimensions = (channels, self._height, self._width), [PLAIN, SHIFTABLE, SHIFTABLE]
        elif era.protocol == "API-11":
            shape = (self._width, self._height, channels)
        self._before = wire.integers(Observation.SHAPE, shape)
        self._before += wire.integer(Observation.IS_COMPRESSED, self._compressed)
        self._after = wire.integers(Observation.CHANNEL_MAPPING, mapping) + _labels(era, number, dimensions)

    def encode(self, who: np.ndarray, reading: np.ndarray) -> list[bytes]:
        for agent, age, scene in zip(who.tolist(), self._game.age[who].tolist(), reading.tolist(), strict=True):
            earlier = self._stacks[agent] if age else (None,) * self._depth
            self._stacks[agent] = (*earlier[1:], tuple(scene))
        return [self._field(self._stacks[agent]) for agent in who.tolist()]

    def _field(self, stack: tuple[Scene, ...]) -> bytes:
        if not self._era.since("API-11"):
            return wire.message(Info.PICTURES, self._file(stack[0]))
        if self._compressed:
            body = wire.message(Observation.PICTURE, b"".join(map(self._file, stack)))
        else:
            body = _floats(self._float_pixels(stack).astype("<f4").tobytes())
        return wire.message(Info.OBSERVATIONS, self._before + body + self._after)

    def _pixels(self, scene: Scene) -> np.ndarray:
        if scene is None:
            return np.zeros((self._height, self._width, 3), np.uint8)
        drawing = self._game.draw(*scene)
        return drawing if self._backdrop is None else drawing // 2 + self._backdrop // 2

    def _float_pixels(self, stack: tuple[Scene, ...]) -> np.ndarray:
        frames = [self._pixels(scene) / 255 for scene in stack]
        pixels = np.dstack([frame.mean(2) for frame in frames] if self._gray else frames)
        # Packages 3.0.0 to 4.0.0 declare channels first, yet still write channels last.
        return pixels.transpose(2, 0, 1) if self._era.package_version >= (4, 0, 1) else pixels

    def _file(self, scene: Scene) -> bytes:
        """In colour even for a gray camera, as Unity sends it."""
        if scene not in self._frames:
            from PIL import Image  # Games with no camera start sooner without it.

            out = io.BytesIO()
            Image.fromarray(self._pixels(scene)).save(out, "PNG" if self._era.since("API-5") else "JPEG")
            self._frames[scene] = out.getvalue()
        return self._frames[scene]


class Sensors:
    def __init__(self, game: Game, era: Era, options: Options, capabilities: frozenset[int]) -> None:
        self._game, self._one_list = game, era.since("API-12")
        cameras = [number for number, shape in enumerate(game.shapes) if len(shape) == 3]
        self._readings = [*range(len(game.shapes)), *cameras * (options.cameras - 1)]  # Which one each sensor sends.
        self._sensors = [
            Camera(game, game.shapes[reading], number, era, options, capabilities)
            if reading in cameras
            else FloatSensor(game, number, era)
            for number, reading in enumerate(self._readings)
        ]

    def encode(self, who: np.ndarray, poisoned: bool) -> list[bytes]:
        """Each agent's observation fields. Poison turns every float that is not a pixel into NaN."""
        columns, vectors = [], []
        readings = self._game.observe(who)
        for sensor, number in zip(self._sensors, self._readings, strict=True):
            reading = readings[number]
            is_floats = isinstance(sensor, FloatSensor)
            if is_floats and poisoned:
                reading = reading * np.nan
            if is_floats and not self._one_list:
                vectors.append(reading)
            else:
                columns.append(sensor.encode(who, reading))
        if vectors:
            columns.insert(0, [wire.blob(Info.VECTOR, row.tobytes()) for row in np.hstack(vectors).astype("<f4")])
        return [b"".join(fields) for fields in zip(*columns, strict=True)]
