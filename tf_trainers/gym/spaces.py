"""A behavior's observations, actions and masks in Gymnasium's terms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from tf_trainers.games import Actions
from tf_trainers.specs import BehaviorSpec, SensorKind, SensorSpec


class Spaces:
    """Vector sensors are joined under the key `vector`, and each other sensor has its name as key.

    With only one key, the observation is that array. Hybrid actions are a tuple of continuous and discrete.
    """

    def __init__(self, spec: BehaviorSpec) -> None:
        self._actions = spec.actions
        self._sources: dict[str, list[int]] = {}
        for number, sensor in enumerate(spec.sensors):
            key = "vector"
            if sensor.kind is not SensorKind.VECTOR:
                usable = sensor.name not in ("", "vector", *self._sources)
                key = sensor.name if usable else f"sensor_{number}"
            self._sources.setdefault(key, []).append(number)
        boxes = {key: _box([spec.sensors[number] for number in numbers]) for key, numbers in self._sources.items()}
        self.observation: spaces.Space = next(iter(boxes.values())) if len(boxes) == 1 else spaces.Dict(dict(boxes))

    def new_action_space(self) -> spaces.Space:
        """A new one each time, since a space holds its own random generator."""
        continuous, branches = spaces.Box(-1, 1, (self._actions.continuous,)), self._actions.branches
        if not branches:
            return continuous
        discrete = spaces.Discrete(branches[0]) if len(branches) == 1 else spaces.MultiDiscrete(list(branches))
        return spaces.Tuple((continuous, discrete)) if self._actions.continuous else discrete

    def observe(self, obs: Sequence[np.ndarray], row: int | None = None) -> Any:
        """A copy of `obs`, which has an array per sensor, or of one row of it."""
        joined = {
            key: np.concatenate([obs[number] if row is None else obs[number][row] for number in numbers], axis=-1)
            for key, numbers in self._sources.items()
        }
        return joined.popitem()[1] if len(joined) == 1 else joined

    def act(self, action: Any, agents: int) -> Actions:
        """From one agent's action, or from a batch of them."""
        size, branches = self._actions.continuous, self._actions.branches
        parts = action if size and branches else ((), action) if branches else (action, ())
        try:
            continuous, discrete = np.asarray(parts[0], np.float32), np.asarray(parts[1], np.int32)
            return Actions(_rows(continuous, agents, size), _rows(discrete, agents, len(branches)))
        except TypeError, ValueError, IndexError:
            each = f", for each of {agents} agents" if agents > 1 else ""
            raise ValueError(f"The action does not fit {self.new_action_space()}{each}.") from None

    def mask(self, allowed: np.ndarray) -> Any:
        """One agent's mask, as its action space's `sample` takes it."""
        branches = tuple(allowed[start:stop].astype(np.int8) for start, stop in self._actions.branch_bounds)
        discrete = branches[0] if len(branches) == 1 else branches
        return (None, discrete) if self._actions.continuous else discrete


def _rows(values: np.ndarray, agents: int, width: int) -> np.ndarray:
    if values.ndim == 2 and len(values) != agents:  # Reshaping would scramble a transposed batch.
        raise ValueError(values.shape)
    return values.reshape(agents, width)


def _box(sensors: list[SensorSpec]) -> spaces.Box:
    first = sensors[0]
    if first.is_bytes:
        return spaces.Box(0, 255, first.shape, np.uint8)
    shape = (sum(sensor.shape[0] for sensor in sensors),) if first.kind is SensorKind.VECTOR else first.shape
    return spaces.Box(-np.inf, np.inf, shape, np.float32)
