"""The frames that travel beside steps: engine settings and parameters to the game, statistics from it."""

import struct
from collections.abc import Iterable
from typing import NamedTuple
from uuid import UUID

from tf_trainers.errors import GameError
from tf_trainers.settings import EngineSettings, GaussianSettings, MultiRangeUniformSettings, UniformSettings
from tf_trainers.stats import Aggregation
from tf_trainers.unity.eras import Era

ENGINE = UUID("e951342c-4f7e-11ea-b238-784f4387d1f7")
FLOAT_PROPERTIES = UUID("60ccf7d0-4f7e-11ea-b238-784f4387d1f7")
PARAMETERS = UUID("534c891e-810f-11ea-a9d0-822485860400")
STATS = UUID("a1d8f7b7-cec8-50f9-b78b-d3e165a78520")

# API-13 and API-14 number their channels. Unity's own go by their later UUID here, in every era.
_NUMBERS: dict[UUID | int, int] = {FLOAT_PROPERTIES: 1, ENGINE: 2}
_NUMBERED = {number: channel for channel, number in _NUMBERS.items()}
_UUID_HEADER, _NUMBER_HEADER = struct.Struct("<16si"), struct.Struct("<ii")
_AGGREGATIONS = {aggregation.value: aggregation for aggregation in Aggregation}


class Frame(NamedTuple):
    channel: UUID | int
    payload: bytes


def pack_frames(frames: Iterable[Frame], era: Era) -> bytes:
    """Leaves out frames whose channel cannot be named in this era."""
    packed: list[bytes] = []
    for channel, payload in frames if era.has_side_channels else ():
        if era.has_uuid_channels:
            if isinstance(channel, UUID):
                packed += _UUID_HEADER.pack(channel.bytes_le, len(payload)), payload
        elif isinstance(number := _NUMBERS.get(channel, channel), int):
            packed += _NUMBER_HEADER.pack(number, len(payload)), payload
    return b"".join(packed)


def unpack_frames(data: bytes, era: Era) -> list[Frame]:
    header = _UUID_HEADER if era.has_uuid_channels else _NUMBER_HEADER
    frames, at = [], 0
    while at + header.size <= len(data):
        key, size = header.unpack_from(data, at)
        start = at + header.size
        if not 0 <= size <= len(data) - start:
            break
        at = start + size
        frames.append(Frame(_NUMBERED.get(key, key) if isinstance(key, int) else UUID(bytes_le=key), data[start:at]))
    if at != len(data):
        raise GameError(f"The game's side-channel data is damaged at byte {at}. Check its custom side channels.")
    return frames


def engine_frames(engine: EngineSettings, era: Era) -> list[Frame]:
    if not era.has_parameter_channel:
        values = engine.width, engine.height, engine.quality_level, engine.time_scale, engine.target_frame_rate
        return [Frame(ENGINE, struct.pack("<iiifi", *values))]
    payloads = [
        struct.pack("<iii", 0, engine.width, engine.height),
        struct.pack("<ii", 1, engine.quality_level),
        struct.pack("<if", 2, engine.time_scale),
        struct.pack("<ii", 3, engine.target_frame_rate),
        struct.pack("<ii", 4, engine.capture_frame_rate),
    ]
    return [Frame(ENGINE, payload) for payload in payloads]


def constant_frame(name: str, value: float, era: Era) -> Frame:
    if era.has_parameter_channel:
        return Frame(PARAMETERS, _text(name) + struct.pack("<if", 0, value))
    return Frame(FLOAT_PROPERTIES, _text(name) + struct.pack("<f", value))


def sampler_frame(
    name: str, sampler: UniformSettings | GaussianSettings | MultiRangeUniformSettings, seed: int
) -> Frame:
    if isinstance(sampler, UniformSettings):
        body = struct.pack("<iff", 0, sampler.min_value, sampler.max_value)
    elif isinstance(sampler, GaussianSettings):
        body = struct.pack("<iff", 1, sampler.mean, sampler.st_dev)
    else:
        bounds = [bound for interval in sampler.intervals for bound in interval]
        body = struct.pack(f"<ii{len(bounds)}f", 2, len(bounds), *bounds)
    return Frame(PARAMETERS, _text(name) + struct.pack("<ii", 1, seed) + body)


def read_stat(payload: bytes) -> tuple[str, float, Aggregation]:
    try:
        (size,) = struct.unpack_from("<I", payload)
        value, kind = struct.unpack_from("<fi", payload, 4 + size)
    except struct.error:
        raise GameError("The game sent a statistic that is cut short. Check its custom side channels.") from None
    return payload[4 : 4 + size].decode(errors="replace"), value, _AGGREGATIONS.get(kind, Aggregation.AVERAGE)


def _text(text: str) -> bytes:
    if not text.isascii():  # The game would read question marks, and go on with the parameter's default.
        raise GameError(f"Unity takes only ASCII in the name of an environment parameter. Rename {text!r}.")
    encoded = text.encode()
    return struct.pack("<i", len(encoded)) + encoded
