"""What the two PettingZoo wrappers have in common. Their `agents` are those that the last step spoke of."""

from typing import Any, NamedTuple

import numpy as np

from mlagents_envs.base_env import ActionSpec, ActionTuple, BaseEnv, DecisionStep, TerminalStep
from mlagents_envs.envs.gym_library import continuous_space, discrete_space, gym, spaces, unbounded_space

_SEPARATOR = "?agent_id="


class Turn(NamedTuple):
    """An agent's decision, or the end of its episode."""

    agent: str
    observation: Any
    reward: float
    done: bool
    info: dict[str, Any]


class UnityPettingzooBaseEnv:
    def __init__(self, env: BaseEnv, seed: int | None = None, metadata: dict[str, Any] | None = None) -> None:
        self._env, self._seed, self.metadata = env, seed, metadata or {}
        self._closed = False
        self._spaces: dict[str, tuple[Any, Any]] = {}  # Each behavior's observation space and action space.
        self._turns: list[Turn] = []
        self._possible_agents: set[str] = set()
        if not env.behavior_specs:
            env.step()
        self._read_turns()

    @property
    def possible_agents(self) -> list[str]:
        return sorted(self._possible_agents)

    @property
    def observation_spaces(self) -> dict[str, Any]:
        return {agent: self.observation_space(agent) for agent in self.possible_agents}

    @property
    def action_spaces(self) -> dict[str, Any]:
        return {agent: self.action_space(agent) for agent in self.possible_agents}

    @property
    def rewards(self) -> dict[str, float]:
        return {agent: turn.reward for agent, turn in self._current().items()}

    @property
    def dones(self) -> dict[str, bool]:
        return {agent: turn.done for agent, turn in self._current().items()}

    @property
    def infos(self) -> dict[str, dict[str, Any]]:
        return {agent: turn.info for agent, turn in self._current().items()}

    @property
    def side_channel(self) -> dict[str, Any]:
        """The game's side channels, by the name of their class."""
        channels = self._env._side_channel_manager._side_channels_dict  # type: ignore[attr-defined]
        return {type(channel).__name__: channel for channel in channels.values()}

    def observation_space(self, agent: str) -> Any:
        return self._spaces[agent.rpartition(_SEPARATOR)[0]][0]

    def action_space(self, agent: str) -> Any:
        return self._spaces[agent.rpartition(_SEPARATOR)[0]][1]

    def seed(self, seed: int | None = None) -> None:
        """Seeds the action spaces."""
        self._seed = seed
        for _, action_space in self._spaces.values():
            action_space.seed(seed)

    def reset(self) -> Any:
        self._possible_agents = set()
        self._env.reset()
        self._read_turns()

    def render(self, mode: str = "human") -> None:
        """The game draws its own window."""

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._env.close()

    def _current(self) -> dict[str, Turn]:
        """Each agent's first turn."""
        return {turn.agent: turn for turn in reversed(self._turns)}

    def _act(self, agent: str, action: Any) -> None:
        behavior, _, number = agent.rpartition(_SEPARATOR)
        if action is None or int(number) not in self._env.get_steps(behavior)[0]:
            return
        spec = self._env.behavior_specs[behavior].action_spec
        continuous, discrete = (action, ()) if spec.is_continuous() else ((), action) if spec.is_discrete() else action
        choices = np.ravel(discrete)
        if (np.size(continuous), len(choices)) != (spec.continuous_size, spec.discrete_size) or not all(
            0 <= choice < size for choice, size in zip(choices, spec.discrete_branches, strict=True)
        ):
            raise gym.error.Error(f"The action {action} of {agent} is not in {self.action_space(agent)}.")
        self._env.set_action_for_agent(behavior, int(number), ActionTuple([np.ravel(continuous)], [choices]))

    def _advance(self) -> None:
        self._env.step()
        self._read_turns()

    def _read_turns(self) -> None:
        """Steps on past messages that speak of no agent."""
        self._turns = []
        while True:
            for behavior, spec in self._env.behavior_specs.items():
                if behavior not in self._spaces:
                    boxes = [unbounded_space(shape) for shape in spec.observation_shapes]
                    observations = boxes[0] if len(boxes) == 1 else spaces.Tuple(boxes)
                    self._spaces[behavior] = observations, _action_space(spec.action_spec, self._seed)
                decisions, endings = self._env.get_steps(behavior)
                self._turns += [_turn(behavior, step) for step in endings.values()]
                self._turns += [_turn(behavior, step) for step in decisions.values()]
            if self._turns:
                break
            self._env.step()
        self._possible_agents.update(turn.agent for turn in self._turns)


def _action_space(spec: ActionSpec, seed: int | None) -> Any:
    space = continuous_space(spec.continuous_size)
    if spec.is_discrete():
        space = discrete_space(spec.discrete_branches)
    elif spec.discrete_branches:
        space = spaces.Tuple((space, spaces.MultiDiscrete(list(spec.discrete_branches))))
    space.seed(seed)
    return space


def _turn(behavior: str, step: DecisionStep | TerminalStep) -> Turn:
    observation: Any = step.obs[0] if len(step.obs) == 1 else step.obs
    info = {"behavior_name": behavior, "group_id": step.group_id, "group_reward": step.group_reward}
    if isinstance(step, TerminalStep):
        info["interrupted"] = step.interrupted
    elif step.action_mask is not None:
        observation = {"observation": step.obs, "action_mask": step.action_mask}
    return Turn(
        f"{behavior}{_SEPARATOR}{step.agent_id}", observation, step.reward, isinstance(step, TerminalStep), info
    )
