"""What a behavior observes and does, in all the forms that releases 0.13 to 1.1 gave it."""

from collections.abc import Sequence
from enum import Enum, IntFlag
from typing import Any, NamedTuple

import numpy as np

from mlagents_envs.exception import UnityActionException


class ActionType(Enum):
    DISCRETE = 0
    CONTINUOUS = 1


class DimensionProperty(IntFlag):
    UNSPECIFIED = 0
    NONE = 1
    TRANSLATIONAL_EQUIVARIANCE = 2
    VARIABLE_SIZE = 4


class ObservationType(Enum):
    DEFAULT = 0
    GOAL_SIGNAL = 1
    GOAL = 1
    REWARD = 2
    MESSAGE = 3


class ObservationSpec(NamedTuple):
    shape: tuple[int, ...]
    dimension_property: tuple[DimensionProperty, ...] = ()
    observation_type: ObservationType = ObservationType.DEFAULT
    name: str = ""


class ActionTuple:
    """A row per agent of float32 `continuous` and int32 `discrete` actions. A half left out has no columns."""

    discrete_dtype: type = np.int32

    def __init__(self, continuous: Any = None, discrete: Any = None) -> None:
        self._continuous: Any = None
        self._discrete: Any = None
        if continuous is not None:
            self.add_continuous(continuous)
        if discrete is not None:
            self.add_discrete(discrete)

    @property
    def continuous(self) -> np.ndarray:
        return self._continuous

    @property
    def discrete(self) -> np.ndarray:
        return self._discrete

    def add_continuous(self, continuous: Any) -> None:
        self._continuous = np.asarray(continuous, np.float32)
        if self._discrete is None:
            self._discrete = np.zeros((*self._continuous.shape[:1], 0), self.discrete_dtype)

    def add_discrete(self, discrete: Any) -> None:
        self._discrete = np.asarray(discrete, self.discrete_dtype)
        if self._continuous is None:
            self._continuous = np.zeros((*self._discrete.shape[:1], 0), np.float32)

    def __repr__(self) -> str:
        return f"ActionTuple(continuous={self._continuous!r}, discrete={self._discrete!r})"


class ActionSpec(NamedTuple):
    continuous_size: int
    discrete_branches: tuple[int, ...]

    def __str__(self) -> str:
        return f"Continuous: {self.continuous_size}, Discrete: {self.discrete_branches}"

    @staticmethod
    def create_continuous(continuous_size: int) -> ActionSpec:
        return ActionSpec(continuous_size, ())

    @staticmethod
    def create_discrete(discrete_branches: Sequence[int]) -> ActionSpec:
        return ActionSpec(0, tuple(discrete_branches))

    @staticmethod
    def create_hybrid(continuous_size: int, discrete_branches: Sequence[int]) -> ActionSpec:
        return ActionSpec(continuous_size, tuple(discrete_branches))

    @property
    def discrete_size(self) -> int:
        return len(self.discrete_branches)

    def is_discrete(self) -> bool:
        return self.discrete_size > 0 and not self.continuous_size

    def is_continuous(self) -> bool:
        return self.continuous_size > 0 and not self.discrete_size

    def empty_action(self, n_agents: int) -> ActionTuple:
        return ActionTuple(np.zeros((n_agents, self.continuous_size)), np.zeros((n_agents, self.discrete_size)))

    def random_action(self, n_agents: int) -> ActionTuple:
        """Draws from NumPy's global generator in the original's order, so a seeded script gets the same actions."""
        continuous = np.random.uniform(-1, 1, (n_agents, self.continuous_size))
        choices = [np.random.randint(0, size, n_agents, dtype=np.int32) for size in self.discrete_branches]
        return ActionTuple(continuous, np.column_stack(choices) if choices else None)

    def _validate_action(self, actions: Any, n_agents: int, name: str) -> ActionTuple:
        """A copy of an `ActionTuple` or a bare array, if it fits. Users' own `BaseEnv` classes call this too."""
        halves: tuple[Any, Any]
        if isinstance(actions, ActionTuple):
            halves = actions.continuous, actions.discrete
        elif self.continuous_size and self.discrete_branches:
            raise UnityActionException(f"Behavior {name} has continuous and discrete actions. Give an ActionTuple.")
        else:
            halves = (None, actions) if self.discrete_branches else (actions, None)
        return ActionTuple(
            _fitted(halves[0], (n_agents, self.continuous_size), np.float32, f"{name} needs a continuous"),
            _fitted(halves[1], (n_agents, self.discrete_size), np.int32, f"{name} needs a discrete"),
        )


def _fitted(values: Any, shape: tuple[int, int], dtype: type, needs: str) -> np.ndarray:
    try:
        array: np.ndarray = np.array(() if values is None else values, dtype)
    except (TypeError, ValueError) as error:
        raise UnityActionException(f"Behavior {needs} input of numbers, of shape {shape}: {error}") from None
    if array.shape == shape:
        return array
    if (shape[0] == 1 and array.shape == shape[1:]) or (array.size == 0 and 0 in shape):
        return array.reshape(shape)
    raise UnityActionException(f"Behavior {needs} input of shape {shape} (agents, actions), but got {array.shape}.")


class _BehaviorFields(NamedTuple):
    observation_specs: list[ObservationSpec]
    action_spec: ActionSpec


class BehaviorSpec(_BehaviorFields):
    """Takes `(observation_specs, action_spec)`, `(observation_shapes, action_spec)` or
    `(observation_shapes, action_type, action_shape)`, and has the attributes of all three."""

    __slots__ = ()

    def __new__(
        cls,
        observation_specs: Any = None,
        action_spec: Any = None,
        action_shape: Any = None,
        *,
        observation_shapes: Any = None,
        action_type: ActionType | None = None,
    ) -> BehaviorSpec:
        actions = action_type or action_spec
        if actions is ActionType.CONTINUOUS:
            actions = ActionSpec.create_continuous(action_shape)
        elif actions is ActionType.DISCRETE:
            actions = ActionSpec.create_discrete(action_shape)
        observations = [
            given
            if isinstance(given, ObservationSpec)
            else ObservationSpec(tuple(given), (DimensionProperty.UNSPECIFIED,) * len(given))
            for given in (observation_shapes if observation_specs is None else observation_specs)
        ]
        return super().__new__(cls, observations, actions)

    @property
    def observation_shapes(self) -> list[tuple[int, ...]]:
        return [observation.shape for observation in self.observation_specs]

    @property
    def action_type(self) -> ActionType:
        actions = self.action_spec
        if actions.continuous_size and actions.discrete_branches:
            raise UnityActionException("This behavior has continuous and discrete actions. Use its action_spec.")
        return ActionType.DISCRETE if actions.discrete_branches else ActionType.CONTINUOUS

    @property
    def action_shape(self) -> int | tuple[int, ...]:
        actions = self.action_spec
        return actions.discrete_branches if self.action_type is ActionType.DISCRETE else actions.continuous_size

    @property
    def action_size(self) -> int:
        return self.action_spec.continuous_size + self.action_spec.discrete_size

    @property
    def discrete_action_branches(self) -> tuple[int, ...] | None:
        return self.action_spec.discrete_branches or None

    def is_action_discrete(self) -> bool:
        return self.action_spec.is_discrete()

    def is_action_continuous(self) -> bool:
        return self.action_spec.is_continuous()

    def create_empty_action(self, n_agents: int) -> np.ndarray:
        return self._bare(self.action_spec.empty_action(n_agents))

    def create_random_action(self, n_agents: int) -> np.ndarray:
        return self._bare(self.action_spec.random_action(n_agents))

    def _bare(self, actions: ActionTuple) -> np.ndarray:
        return actions.discrete if self.action_type is ActionType.DISCRETE else actions.continuous
