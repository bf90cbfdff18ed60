"""The interface of an environment, and the types that it speaks in."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

from mlagents_envs.behavior_spec import (
    ActionSpec,
    ActionTuple,
    ActionType,
    BehaviorSpec,
    DimensionProperty,
    ObservationSpec,
    ObservationType,
)
from mlagents_envs.old_names import warn_renamed
from mlagents_envs.steps import BatchedStepResult, DecisionStep, DecisionSteps, StepResult, TerminalStep, TerminalSteps

__all__ = [
    "ActionSpec",
    "ActionTuple",
    "ActionType",
    "AgentGroup",
    "AgentGroupSpec",
    "AgentId",
    "BaseEnv",
    "BatchedStepResult",
    "BehaviorMapping",
    "BehaviorName",
    "BehaviorSpec",
    "DecisionStep",
    "DecisionSteps",
    "DimensionProperty",
    "GroupId",
    "ObservationSpec",
    "ObservationType",
    "StepResult",
    "TerminalStep",
    "TerminalSteps",
]

AgentId = GroupId = int
BehaviorName = AgentGroup = str
AgentGroupSpec = BehaviorSpec


class BehaviorMapping(Mapping[str, BehaviorSpec]):
    """A read-only view of the specs, by behavior name."""

    def __init__(self, specs: Mapping[str, BehaviorSpec]) -> None:
        self._dict = specs

    def __len__(self) -> int:
        return len(self._dict)

    def __iter__(self) -> Iterator[str]:
        return iter(self._dict)

    def __getitem__(self, behavior: str) -> BehaviorSpec:
        return self._dict[behavior]

    def __repr__(self) -> str:
        return f"BehaviorMapping({self._dict!r})"


class BaseEnv(ABC):
    @abstractmethod
    def reset(self) -> None:
        """Starts every agent's episode anew."""

    @abstractmethod
    def step(self) -> None:
        """Plays on until some agent needs an action or has finished."""

    @abstractmethod
    def close(self) -> None:
        """Ends the game."""

    @property
    @abstractmethod
    def behavior_specs(self) -> Mapping[str, BehaviorSpec]:
        """The behaviors seen so far."""

    @abstractmethod
    def get_steps(self, behavior_name: str) -> tuple[DecisionSteps, TerminalSteps]:
        """Either may be empty, and an agent may be in both."""

    @abstractmethod
    def set_actions(self, behavior_name: str, action: Any) -> None:
        """Takes an `ActionTuple` or an array, with a row for each agent in `DecisionSteps`."""

    @abstractmethod
    def set_action_for_agent(self, behavior_name: str, agent_id: int, action: Any) -> None:
        """Takes an `ActionTuple` or an array, for one agent in `DecisionSteps`."""

    def get_behavior_names(self) -> list[str]:
        warn_renamed("get_behavior_names()", "list(behavior_specs)")
        return list(self.behavior_specs)

    def get_behavior_spec(self, behavior_name: str) -> BehaviorSpec:
        warn_renamed("get_behavior_spec(name)", "behavior_specs[name]")
        return self.behavior_specs[behavior_name]
