"""What a behavior's agents sent in one step. Every array has a row per agent; in a mask, True means forbidden."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mlagents_envs.behavior_spec import BehaviorSpec
from mlagents_envs.old_names import with_old_names

Arrays = list[np.ndarray]


class DecisionStep(NamedTuple):
    obs: Arrays
    reward: float
    agent_id: int
    action_mask: Arrays | None
    group_id: int = 0
    group_reward: float = 0.0


@with_old_names
class TerminalStep(NamedTuple):
    obs: Arrays
    reward: float
    interrupted: bool
    agent_id: int
    group_id: int = 0
    group_reward: float = 0.0


class StepResult(NamedTuple):
    obs: Arrays
    reward: float
    done: bool
    max_step: bool
    agent_id: int
    action_mask: Arrays | None


class _Columns[Step](Mapping[int, Step]):
    """A mapping from an agent's id to its row, as a named tuple whose fields are this object's columns."""

    _row_type: Any
    agent_id: np.ndarray

    @cached_property
    def agent_id_to_index(self) -> dict[int, int]:
        return {agent: row for row, agent in enumerate(self)}

    def __len__(self) -> int:
        return len(self.agent_id)

    def __iter__(self) -> Iterator[int]:
        return iter(np.asarray(self.agent_id).tolist())

    def __contains__(self, agent_id: object) -> bool:
        return agent_id in self.agent_id_to_index

    def __getitem__(self, agent_id: int) -> Step:
        if agent_id not in self:
            raise KeyError(f"Agent {agent_id} is not in these {type(self).__name__}.")
        row, cells = self.agent_id_to_index[agent_id], []
        for field in self._row_type._fields:
            column = getattr(self, field)
            if field in ("obs", "action_mask"):
                cells.append(None if column is None else [array[row] for array in column])
            else:
                cells.append(column[row])
        return self._row_type(*cells)


class DecisionSteps(_Columns[DecisionStep]):
    """The agents that wait for an action."""

    _row_type = DecisionStep

    def __init__(
        self,
        obs: Arrays,
        reward: np.ndarray,
        agent_id: np.ndarray,
        action_mask: Arrays | None,
        group_id: np.ndarray | None = None,
        group_reward: np.ndarray | None = None,
    ) -> None:
        self.obs, self.reward, self.agent_id, self.action_mask = obs, reward, agent_id, action_mask
        self.group_id, self.group_reward = _group_columns(len(agent_id), group_id, group_reward)

    @staticmethod
    def empty(spec: BehaviorSpec) -> DecisionSteps:
        return DecisionSteps(_no_obs(spec), np.zeros(0, np.float32), np.zeros(0, np.int32), None)


@with_old_names
class TerminalSteps(_Columns[TerminalStep]):
    """The agents whose episode has ended."""

    _row_type = TerminalStep

    def __init__(
        self,
        obs: Arrays,
        reward: np.ndarray,
        interrupted: np.ndarray,
        agent_id: np.ndarray,
        group_id: np.ndarray | None = None,
        group_reward: np.ndarray | None = None,
    ) -> None:
        self.obs, self.reward, self.interrupted, self.agent_id = obs, reward, interrupted, agent_id
        self.group_id, self.group_reward = _group_columns(len(agent_id), group_id, group_reward)

    @staticmethod
    def empty(spec: BehaviorSpec) -> TerminalSteps:
        return TerminalSteps(_no_obs(spec), np.zeros(0, np.float32), np.zeros(0, bool), np.zeros(0, np.int32))


class BatchedStepResult(_Columns[StepResult]):
    """Deciding and finished agents together, as releases 0.13 to 0.15 gave them."""

    _row_type = StepResult

    def __init__(
        self,
        obs: Arrays,
        reward: np.ndarray,
        done: np.ndarray,
        max_step: np.ndarray,
        agent_id: np.ndarray,
        action_mask: Arrays | None,
    ) -> None:
        self.obs, self.reward, self.done, self.max_step = obs, reward, done, max_step
        self.agent_id, self.action_mask = agent_id, action_mask

    @staticmethod
    def empty(spec: BehaviorSpec) -> BatchedStepResult:
        flags = np.zeros(0, bool)
        return BatchedStepResult(_no_obs(spec), np.zeros(0, np.float32), flags, flags, np.zeros(0, np.int32), None)

    def n_agents(self) -> int:
        return len(self)

    def contains_agent(self, agent_id: int) -> bool:
        return agent_id in self

    def get_agent_step_result(self, agent_id: int) -> StepResult:
        if agent_id not in self:
            raise IndexError(f"Agent {agent_id} is not in this BatchedStepResult.")
        return self[agent_id]


def _no_obs(spec: BehaviorSpec) -> Arrays:
    return [np.zeros((0, *observation.shape), np.float32) for observation in spec.observation_specs]


def _group_columns(count: int, ids: np.ndarray | None, rewards: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    return (
        np.zeros(count, np.int32) if ids is None else ids,
        np.zeros(count, np.float32) if rewards is None else rewards,
    )
