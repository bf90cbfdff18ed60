"""Turns a list of AgentInfo records into columns, leaving the work per agent to protobuf and NumPy."""

from functools import lru_cache
from itertools import accumulate
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from tf_trainers.errors import GameError
from tf_trainers.games import Records
from tf_trainers.specs import BehaviorSpec
from tf_trainers.unity import limits, schema
from tf_trainers.unity.brains import Brain
from tf_trainers.unity.eras import Era
from tf_trainers.unity.sensors import describe_sensors

_MergedInfos, _BriefInfos = schema.MESSAGES["MergedInfos"], schema.MESSAGES["BriefInfos"]
_LONG_PAYLOAD = 4 * 2**20


class ReadingError(GameError):
    """An observation or a reward cannot be used."""


class SentRecords(NamedTuple):
    """One behavior's records in the game's order. An agent may have several."""

    records: Records
    done: np.ndarray  # [N] bool


class RecordReader:
    """Reads one behavior's records. A payload is a serialized `schema.AgentInfos` with at least one record."""

    def __init__(
        self, brain: Brain, first_payload: bytes, era: Era, float_order: str = "auto", finite_only: bool = True
    ) -> None:
        self._brain, self._finite_only = brain, finite_only
        self._refuse_a_flood(first_payload)
        records = schema.AgentInfos.FromString(first_payload).records
        if not records:
            raise self._unusable("the list of records is damaged")
        try:
            self.sensors = describe_sensors(brain, records[0], era, float_order)
        except ValueError as error:
            raise self._unusable(error) from error
        self.spec = BehaviorSpec(tuple(sensor.spec for sensor in self.sensors), brain.actions)
        self._choices = brain.actions.choices
        self._image_count = sum(sensor.compressed for sensor in self.sensors)
        counts = [0 if sensor.compressed else sensor.float_count for sensor in self.sensors]
        self._chunk_sizes = [4 * count for count in counts if count]
        self._float_count = sum(counts)
        self._columns = [slice(stop - count, stop) for count, stop in zip(counts, accumulate(counts), strict=True)]

    def _refuse_a_flood(self, payload: bytes) -> None:
        """Parsed, tiny records take fifty times their size, so those of a long payload are counted first."""
        if len(payload) < _LONG_PAYLOAD:
            return
        at = 0
        for _ in range(limits.AGENTS):
            size, digits = 0, payload[at + 1 : at + 6]  # A record is a tag, its size, and that many bytes.
            for place, digit in enumerate(digits):
                size |= (digit & 127) << 7 * place
                at += 1
                if digit < 128:
                    break
            at += 1 + size
            if at >= len(payload):
                return
        raise self._unusable(f"the agents in one message are outside the limit of 1 to {limits.AGENTS:,}")

    def read(self, payload: bytes) -> SentRecords:
        self._refuse_a_flood(payload)
        rows = _BriefInfos.FromString(payload).records
        count = len(rows)
        if not 0 < count <= limits.AGENTS:
            raise self._unusable(f"{count:,} agents in one message are outside the limit of 1 to {limits.AGENTS:,}")
        merged = _MergedInfos.FromString(payload).merged
        scalars = _Scalars(merged, rows)
        ids = scalars.column("id", np.int32)
        try:
            obs = self._observations(merged, payload, ids)
        except ValueError as error:
            raise self._unusable(error) from error
        records = Records(
            ids,
            obs,
            self._rewards(scalars, "reward", ids),
            self._allowed(merged.forbidden[:], rows),
            scalars.column("interrupted", np.bool_),
            scalars.column("group_id", np.int32),
            self._rewards(scalars, "group_reward", ids),
        )
        return SentRecords(records, scalars.column("done", np.bool_))

    def _observations(self, merged: Any, payload: bytes, ids: np.ndarray) -> tuple[np.ndarray, ...]:
        count = len(ids)
        chunks = (merged.vector if self._brain.vector_size else merged.observations.floats.data)[:]
        files = (merged.cameras if self._brain.cameras else merged.observations.image)[:] if self._image_count else []
        if list(map(len, chunks)) != self._chunk_sizes * count or len(files) != self._image_count * count:
            return self._observations_one_by_one(payload)

        floats = np.ndarray((count, self._float_count), np.float32, b"".join(chunks))
        finite = _all_finite(floats)
        obs, image = [], 0
        for number, sensor in enumerate(self.sensors):
            if sensor.compressed:
                obs.append(sensor.from_images(files[image :: self._image_count]))
                image += 1
            else:
                readings = floats[:, self._columns[number]]
                if not finite:
                    self._check_finite(readings, ids, self._sensor_name(number))
                obs.append(sensor.from_floats(readings))
        return tuple(obs)

    def _observations_one_by_one(self, payload: bytes) -> tuple[np.ndarray, ...]:
        """For agents that differ from the first: names the misfit, unless they only compress differently."""
        agents = []
        for record in schema.AgentInfos.FromString(payload).records:
            sent = [(file, b"") for file in record.cameras]
            sent += [(observation.image, observation.floats.data) for observation in record.observations]
            sent += [(b"", record.vector)] if self._brain.vector_size else []
            if len(sent) != len(self.sensors):
                raise ValueError(f"agent {record.id} has {len(sent)} sensors, but the first had {len(self.sensors)}")
            agents.append([self._reading(record.id, number, *reading) for number, reading in enumerate(sent)])
        return tuple(np.concatenate(readings) for readings in zip(*agents, strict=True))

    def _reading(self, agent: int, number: int, file: bytes, data: bytes) -> np.ndarray:
        sensor = self.sensors[number]
        if file and len(sensor.shape) == 3:
            pixels = sensor.from_images([file])
            return pixels if sensor.compressed or sensor.spec.shape[2] == 1 else pixels / np.float32(255)
        if len(data) != 4 * sensor.float_count:
            raise ValueError(
                f"agent {agent} has {len(data) // 4} values in {self._sensor_name(number)}, not {sensor.float_count}"
            )
        floats = np.frombuffer(data, np.float32)[None]
        self._check_finite(floats, np.array([agent]), self._sensor_name(number))
        values = sensor.from_floats(floats)
        return np.rint(values.clip(0, 1) * 255).astype(np.uint8) if sensor.spec.is_bytes else values

    def _rewards(self, scalars: _Scalars, field: str, ids: np.ndarray) -> np.ndarray:
        rewards = scalars.column(field, np.float32)
        if not _all_finite(rewards):
            self._check_finite(rewards, ids, f"its {field.replace('_', ' ')}")
        return rewards

    def _allowed(self, masks: list[bytes], rows: Any) -> np.ndarray:
        shape = len(rows), self._choices
        if not masks or not self._choices:
            return _constant(True, shape, np.bool_)
        if list(map(len, masks)) != [self._choices] * len(rows):  # A mask is optional, agent by agent.
            masks = [row.forbidden if len(row.forbidden) == self._choices else bytes(self._choices) for row in rows]
        return np.logical_not(np.ndarray(shape, np.uint8, b"".join(masks)))

    def _check_finite(self, values: np.ndarray, ids: np.ndarray, source: str) -> None:
        if not self._finite_only:
            return
        for place in np.argwhere(~np.isfinite(values))[:1]:
            index = f" at index {place[1]}" if len(place) > 1 else ""
            raise ReadingError(
                f"Agent {ids[place[0]]} of behavior {self._brain.name!r} sent {values[tuple(place)]}{index} in "
                f"{source}. Look for a division by zero, or a physics body out of control, where the game computes it."
            )

    def _sensor_name(self, number: int) -> str:
        name = self.sensors[number].spec.name
        return f"sensor {number} ({name!r})" if name else f"sensor {number}"

    def _unusable(self, cause: object) -> GameError:
        return ReadingError(
            f"The observations of behavior {self._brain.name!r} cannot be used: {cause}. "
            "Check its sensors in Unity; all agents of a behavior need the same ones."
        )


class _Scalars:
    """The fields that hold one number per agent."""

    def __init__(self, merged: Any, rows: Any) -> None:
        self._merged, self._rows, self._count = merged, rows, len(rows)

    def column(self, field: str, dtype: type) -> np.ndarray:
        # Protobuf leaves zeros out, so merged values line up with the agents only if all or none sent one.
        values = getattr(self._merged, field)
        if not values:
            return _constant(0, self._count, dtype)
        if len(values) == self._count:
            return np.array(values[:], dtype)
        self._rows = self._rows[:]  # A list keeps each row's Python object for the next column.
        return np.fromiter(map(attrgetter(field), self._rows), dtype, self._count)


@lru_cache(maxsize=1024)
def _constant(value: int, shape: int | tuple[int, int], dtype: type) -> np.ndarray:
    array: np.ndarray = np.full(shape, value, dtype)
    array.flags.writeable = False
    return array


def _all_finite(values: np.ndarray) -> bool:
    return np.count_nonzero(np.isfinite(values)) == values.size  # Quicker than `all` on small arrays.
