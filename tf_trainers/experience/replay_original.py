"""Reads the replay buffer that ML-Agents 0.15 to 1.1.0 saved: a float32 dataset per field, and no agent ids."""

from collections.abc import Iterator
from itertools import count

import h5py
import numpy as np

from tf_trainers.experience.replay import Experience
from tf_trainers.experience.steps import Ending
from tf_trainers.specs import BehaviorSpec, SensorKind


def read_original(file: h5py.File, spec: BehaviorSpec, layout: Experience, piece_rows: int) -> Iterator[Experience]:
    """Whole segments, oldest first. Raises ValueError if the file does not fit the behavior."""
    if "masks" not in file:
        raise ValueError("it holds no steps.")
    for start in range(0, len(file["masks"]), piece_rows):
        fields = _Fields(file, slice(start, start + piece_rows))
        if fields.real.any():
            yield _segments(fields, spec, layout)


class _Fields:
    """Some rows of the file, without the padding of short sequences."""

    def __init__(self, file: h5py.File, rows: slice) -> None:
        self.file, self._rows = file, rows
        self.real = file["masks"][rows] > 0

    def read(self, name: str, *shape: int) -> np.ndarray:
        if not all(shape):
            return np.zeros((self.real.sum(), *shape), np.float32)
        if name not in self.file or self.file[name].shape != (len(self.file["masks"]), *shape):
            raise ValueError(f"its {name} does not fit this behavior's sensors, actions and memory_size.")
        return self.file[name][self._rows][self.real]

    def width(self, name: str) -> int:
        return self.file[name].shape[-1] if name in self.file else 0

    def observations(self, spec: BehaviorSpec) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Before each action, and after it."""
        if "obs:0" in self.file:  # From 0.24 on.
            before, after = self._numbered(spec, "obs"), self._numbered(spec, "next_obs")
        else:
            before = self._by_kind(spec, "vector_obs", "visual_obs")
            after = self._by_kind(spec, "next_vector_in", "next_visual_obs")
        return _as_stored(before, spec), _as_stored(after, spec)

    def _numbered(self, spec: BehaviorSpec, prefix: str) -> Iterator[np.ndarray]:
        for number, sensor in enumerate(spec.sensors):
            name, shape = f"{prefix}:{number}", sensor.shape
            if sensor.kind != SensorKind.IMAGE:
                yield self.read(name, *shape)
            elif len(set(shape)) == 1:
                raise ValueError(f"its {name} does not tell whether the channels come first or last.")
            elif name in self.file and self.file[name].shape[1:] == shape:
                yield self.read(name, *shape)
            else:  # From 1.0 on the channels come first.
                yield self.read(name, shape[2], *shape[:2]).transpose(0, 2, 3, 1)

    def _by_kind(self, spec: BehaviorSpec, vector_name: str, camera_name: str) -> Iterator[np.ndarray]:
        sizes = [sensor.shape[0] for sensor in spec.sensors if sensor.kind == SensorKind.VECTOR]
        vectors = iter(np.split(self.read(vector_name, sum(sizes)), np.cumsum(sizes, dtype=int), axis=1))
        cameras = count()
        for sensor in spec.sensors:
            is_vector = sensor.kind == SensorKind.VECTOR
            yield next(vectors) if is_vector else self.read(f"{camera_name}{next(cameras)}", *sensor.shape)

    def memory(self, name: str, size: int) -> np.ndarray:
        """With the LSTM's cell first. PyTorch had the output first, which is always the smaller half."""
        memory = self.read(name, size)
        first, second = np.hsplit(memory, [size // 2])
        return np.hstack([second, first]) if np.abs(first).sum() < np.abs(second).sum() else memory


def _as_stored(obs: Iterator[np.ndarray], spec: BehaviorSpec) -> list[np.ndarray]:
    pairs = zip(obs, spec.sensors, strict=True)
    return [np.rint(values * 255).astype(np.uint8) if sensor.is_bytes else values for values, sensor in pairs]


def _segments(fields: _Fields, spec: BehaviorSpec, layout: Experience) -> Experience:
    obs, after = fields.observations(spec)
    done = fields.read("done") > 0
    # A segment goes on for as long as one row's next observation is the next row's own.
    last = done | np.append(~_equal([o[:-1] for o in after], [o[1:] for o in obs]), True)
    # At a time limit the original lost the final observation and repeated the one before. That step is left out.
    lost = last & ~done & _equal(obs, after)
    kept = np.flatnonzero(~lost)
    last = (last | np.append(lost[1:], False))[kept]

    rows = np.arange(len(kept)) + np.cumsum(last) - last  # Each segment is followed by its closing row.
    closing = rows[last] + 1
    experience = layout.resized(len(rows) + len(closing))
    steps, actions = experience.steps, spec.actions
    for column, own, following in zip(steps.obs, obs, after, strict=True):
        column[rows], column[closing] = own[kept], following[kept[last]]
    continuous, discrete = ("actions",) * 2 if "actions" in fields.file else ("continuous_action", "discrete_action")
    steps.continuous[rows] = fields.read(continuous, actions.continuous)[kept]
    steps.discrete[rows] = fields.read(discrete, len(actions.branches))[kept]
    steps.allowed[rows], steps.allowed[closing] = fields.read("action_mask", actions.choices)[kept] > 0, True
    _fill_memories(experience, fields, rows, kept)
    steps.reward[rows] = fields.read("environment_rewards")[kept]
    if "group_reward" in fields.file:
        steps.group_reward[rows] = fields.read("group_reward")[kept]
    steps.done[rows], steps.acted[rows] = done[kept], True
    steps.ending[closing] = np.where(done[kept[last]], Ending.DONE, Ending.NONE)
    return experience


def _fill_memories(experience: Experience, fields: _Fields, rows: np.ndarray, kept: np.ndarray) -> None:
    steps, size = experience.steps, experience.steps.memory.shape[1]
    if "critic_memory" in fields.file:  # From 0.25 on. It is V's, and the Q networks started each sequence blank.
        for name, column in ("memory", steps.memory), ("critic_memory", experience.critic_memory[:, :size]):
            # A closing row's was not stored, so it keeps that of the step before.
            memory = fields.memory(name, size)[kept]
            column[rows + 1] = memory
            column[rows] = memory
        return
    # Earlier releases stored the memory that came out of a step, which is the one going into the next.
    memory = fields.memory("memory", min(size, fields.width("memory")))[kept]
    if memory.shape[1] < size:  # Recurrent TensorFlow policies also read their last choices.
        memory = np.hstack([memory, steps.discrete[rows]])
    steps.memory[rows + 1] = memory


def _equal(first: list[np.ndarray], second: list[np.ndarray]) -> np.ndarray:
    """[N]: whether every sensor shows the same in both."""
    return np.all([(a == b).all(axis=tuple(range(1, a.ndim))) for a, b in zip(first, second, strict=True)], axis=0)
