"""Reads the replay buffer that ML-Agents 0.15 to 0.23 saved: a float32 dataset per field, and no agent ids."""

from collections.abc import Iterator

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

    def obs(self, spec: BehaviorSpec, vector_name: str, camera_name: str) -> list[np.ndarray]:
        sizes = [sensor.shape[0] for sensor in spec.sensors if sensor.kind == SensorKind.VECTOR]
        vectors = iter(np.split(self.read(vector_name, sum(sizes)), np.cumsum(sizes, dtype=int), axis=1))
        obs, cameras = [], 0
        for sensor in spec.sensors:
            if sensor.kind == SensorKind.VECTOR:
                obs.append(next(vectors))
            else:
                pixels = self.read(f"{camera_name}{cameras}", *sensor.shape)
                obs.append(np.rint(pixels * 255).astype(np.uint8) if sensor.is_bytes else pixels)
                cameras += 1
        return obs


def _segments(fields: _Fields, spec: BehaviorSpec, layout: Experience) -> Experience:
    obs = fields.obs(spec, "vector_obs", "visual_obs")
    after = fields.obs(spec, "next_vector_in", "next_visual_obs")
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
    # It stored the memory that came out of a step, which is the one going into the next.
    memory = fields.read("memory", min(steps.memory.shape[1], fields.width("memory")))[kept]
    if memory.shape[1] < steps.memory.shape[1]:  # Its recurrent policies also read their last choices.
        memory = np.hstack([memory, steps.discrete[rows]])
    steps.memory[rows + 1] = memory
    steps.reward[rows] = fields.read("environment_rewards")[kept]
    steps.done[rows], steps.acted[rows] = done[kept], True
    steps.ending[closing] = np.where(done[kept[last]], Ending.DONE, Ending.NONE)
    return experience


def _equal(first: list[np.ndarray], second: list[np.ndarray]) -> np.ndarray:
    """[N]: whether every sensor shows the same in both."""
    return np.all([(a == b).all(axis=tuple(range(1, a.ndim))) for a, b in zip(first, second, strict=True)], axis=0)
