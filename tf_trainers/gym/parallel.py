"""Every agent of a game, as a PettingZoo parallel environment."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from gymnasium import Space
from pettingzoo import ParallelEnv

from tf_trainers.games import Actions
from tf_trainers.gym.game import Game
from tf_trainers.gym.spaces import Spaces
from tf_trainers.specs import BehaviorId

ByAgent = dict[str, Any]


class UnityParallelEnv(ParallelEnv):
    """An episode lasts from a reset until each agent has finished once. Those that have finished get zeros."""

    render_mode = None

    def __init__(self, env: str | os.PathLike[str] | None = None, **options: Any) -> None:
        """`env` is a build, or None for the editor. `options` are those of `Game`."""
        self.metadata = {"name": "unity", "render_modes": []}
        self._game = Game(env, **options)
        self._spaces: dict[BehaviorId, Spaces] = {}
        self._places: dict[str, tuple[BehaviorId, int]] = {}  # Each agent's team and row.
        self._joined: set[tuple[BehaviorId, int]] = set()  # The places that have taken part in this episode.
        self.observation_spaces: dict[str, Space] = {}
        self.action_spaces: dict[str, Space] = {}
        self.possible_agents: list[str] = []
        self.agents = self._newcomers()

    def observation_space(self, agent: str) -> Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        self._game.reset(seed, options)
        self._joined = set()
        self.agents = self._newcomers()
        obs, *_, infos = self._results(self.agents)
        return obs, infos

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        batches = {}
        for team, rows in self._game.teams.items():
            spec, count = rows.spec.actions, len(rows)
            batches[team] = Actions(np.zeros((count, spec.continuous)), np.zeros((count, len(spec.branches)), int))
        for agent, action in actions.items():
            team, row = self._places[agent]
            for batch, given in zip(batches[team], self._spaces[team].act(action, 1), strict=True):
                batch[row] = given[0]
        self._game.step(batches)
        present = self.agents + self._newcomers()
        obs, rewards, terminated, truncated, infos = self._results(present)
        self.agents = [agent for agent in present if not (terminated[agent] or truncated[agent])]
        return obs, rewards, terminated, truncated, infos

    def close(self) -> None:
        self._game.close()

    def _newcomers(self) -> list[str]:
        agents = []
        for team, rows in self._game.teams.items():
            if team not in self._spaces:
                self._spaces[team] = Spaces(rows.spec)
            for row in np.flatnonzero(rows.playing).tolist():
                if (team, row) in self._joined:
                    continue
                self._joined.add((team, row))
                agent = f"{team.name}_{row}" if team.team == 0 else f"{team}_{row}"
                if agent not in self._places:
                    self._places[agent] = team, row
                    self.possible_agents.append(agent)
                    self.observation_spaces[agent] = self._spaces[team].observation
                    self.action_spaces[agent] = self._spaces[team].new_action_space()
                agents.append(agent)
        return agents

    def _results(self, agents: Iterable[str]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        teams = self._game.teams
        deciding = {team: set(rows.deciding) for team, rows in teams.items()}
        obs, rewards, terminated, truncated, infos = {}, {}, {}, {}, {}
        for agent in agents:
            team, row = self._places[agent]
            rows, spaces, ended = teams[team], self._spaces[team], bool(teams[team].ended[row])
            obs[agent] = spaces.observe(rows.final_obs[row]) if ended else spaces.observe(rows.obs, row)
            rewards[agent], truncated[agent] = float(rows.reward[row]), bool(rows.interrupted[row])
            terminated[agent] = ended and not truncated[agent]
            info: dict[str, Any] = {"deciding": row in deciding[team] and not ended}
            if rows.spec.actions.branches:
                info["action_mask"] = spaces.mask(rows.allowed[row])
            infos[agent] = info
        return obs, rewards, terminated, truncated, infos
