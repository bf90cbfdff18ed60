"""What travels beside the steps: environment parameters, engine settings and statistics."""

import struct
import uuid
from collections.abc import Callable, Iterator

import numpy as np

from tf_trainers.sandbox import wire
from tf_trainers.sandbox.eras import Era
from tf_trainers.sandbox.fields import Entry, StepInput, Wrapper
from tf_trainers.sandbox.report import BreachError, GameReport

ENGINE = uuid.UUID("e951342c-4f7e-11ea-b238-784f4387d1f7").bytes_le
FLOAT_PROPERTIES = uuid.UUID("60ccf7d0-4f7e-11ea-b238-784f4387d1f7").bytes_le
PARAMETERS = uuid.UUID("534c891e-810f-11ea-a9d0-822485860400").bytes_le
STATS = uuid.UUID("a1d8f7b7-cec8-50f9-b78b-d3e165a78520").bytes_le
NUMBERED_CHANNELS = {1: FLOAT_PROPERTIES, 2: ENGINE}  # API-13 and API-14

UNIFORM, GAUSSIAN, RANGES = range(3)
# In the order of their kinds. Before 1.0.0 one message holds the first four.
ENGINE_SETTINGS = [
    {"width": "i", "height": "i"},
    {"quality_level": "i"},
    {"time_scale": "f"},
    {"target_frame_rate": "i"},
    {"capture_frame_rate": "i"},
]


def statistic(key: str, value: float) -> bytes:
    """A frame that reports one value, to be averaged."""
    payload = struct.pack("<i", len(key)) + key.encode() + struct.pack("<fi", value, 0)
    return STATS + struct.pack("<i", len(payload)) + payload


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.rest = data

    def take(self, size: int) -> bytes:
        if not 0 <= size <= len(self.rest):
            raise BreachError("a side channel message is cut short")
        taken, self.rest = self.rest[:size], self.rest[size:]
        return taken

    def numbers(self, layout: str) -> tuple:
        return struct.unpack(f"<{layout}", self.take(4 * len(layout)))

    def integer(self) -> int:
        return self.numbers("i")[0]

    def sized(self) -> bytes:
        return self.take(self.integer())


def _sampler(payload: _Reader) -> Callable[[], float]:
    seed, kind = payload.numbers("ii")
    rng = np.random.default_rng(seed & 0xFFFFFFFF)
    if kind in (UNIFORM, GAUSSIAN):
        first, second = payload.numbers("ff")
        distribution = rng.uniform if kind == UNIFORM else rng.normal
        return lambda: distribution(first, second)
    if kind != RANGES:
        raise BreachError(f"there is no sampler of kind {kind}")
    ranges = np.reshape(payload.numbers("f" * payload.integer()), (-1, 2))
    widths = np.ptp(ranges, axis=1) + 1e-12
    return lambda: rng.uniform(*rng.choice(ranges, p=widths / widths.sum()))


class SideChannels:
    """Takes in what a trainer sets, by whichever route this era has, and notes it in the report."""

    def __init__(self, era: Era, report: GameReport) -> None:
        self._era, self._report = era, report
        self._constants: dict[str, float] = {}
        self._samplers: dict[str, Callable[[], float]] = {}

    def parameters(self) -> dict[str, float]:
        """The values for episodes that start now, with a fresh draw from each sampler."""
        drawn = {key: float(draw()) for key, draw in self._samplers.items()}
        for key, value in drawn.items():
            self._report.draws.setdefault(key, []).append(value)
        return self._constants | drawn

    def receive(self, reply: wire.Fields, resetting: bool) -> None:
        if self._era.since("API-13"):
            for channel, payload in self._frames(wire.joined(reply, StepInput.SIDE_CHANNEL)):
                self._handle(channel, payload)
        elif resetting:
            self._report.engine["is_training"] = bool(wire.number(reply, StepInput.IS_TRAINING))
            for entry in map(wire.parse, wire.child(reply, StepInput.RESET_PARAMETERS).get(Wrapper.ITEMS, [])):
                (value,) = struct.unpack("<f", wire.joined(entry, Entry.VALUE) or bytes(4))
                self._set(wire.joined(entry, Entry.KEY).decode(), value)

    def _frames(self, data: bytes) -> Iterator[tuple[bytes | None, _Reader]]:
        frames = _Reader(data)
        while frames.rest:
            channel = frames.take(16) if self._era.since("0.15.0") else NUMBERED_CHANNELS.get(frames.integer())
            yield channel, _Reader(frames.sized())

    def _handle(self, channel: bytes | None, payload: _Reader) -> None:
        modern = self._era.since("1.0.0")
        if channel == ENGINE:
            for setting in [ENGINE_SETTINGS[payload.integer()]] if modern else ENGINE_SETTINGS[:4]:
                self._report.engine.update(zip(setting, payload.numbers("".join(setting.values())), strict=True))
        elif channel == (PARAMETERS if modern else FLOAT_PROPERTIES):
            key = payload.sized().decode()
            if modern and payload.integer():
                self._report.parameters.append((self._report.steps, key, "sampler"))
                if self._era.package_version >= (1, 2, 0):  # Earlier packages warn and ignore it.
                    self._samplers[key] = _sampler(payload)
            else:
                self._set(key, *payload.numbers("f"))

    def _set(self, key: str, value: float) -> None:
        self._constants[key] = value
        self._samplers.pop(key, None)
        self._report.parameters.append((self._report.steps, key, value))
