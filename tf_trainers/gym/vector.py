"""The agents of one behavior, as the sub-environments of a Gymnasium vector environment."""

import os
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from tf_trainers.gym.game import Game
from tf_trainers.gym.spaces import Spaces
from tf_trainers.unity.lockstep import Rows


class UnityVectorEnv(VectorEnv):
    def __init__(self, env: str | os.PathLike[str] | None = None, **options: Any) -> None:
        """`env` is a build, or None for the editor. `options` are those of `Game`."""
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # Unity restarts an agent by itself, at once.
        self._game = Game(env, **options)
        self._team = self._game.only_team()
        rows = self._game.teams[self._team]
        self.num_envs, self._spaces = len(rows), Spaces(rows.spec)
        self.single_observation_space = self._spaces.observation
        self.single_action_space = self._spaces.new_action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._game.reset(seed, options)
        rows = self._rows()
        return self._spaces.observe(rows.obs), self._info(rows)

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        self._game.step({self._team: self._spaces.act(actions, self.num_envs)})
        rows = self._rows()
        obs = self._spaces.observe(rows.obs)
        return obs, rows.reward.copy(), rows.terminated, rows.interrupted.copy(), self._info(rows)

    def close_extras(self, **kwargs: Any) -> None:
        self._game.close()

    def _rows(self) -> Rows:
        rows = self._game.teams[self._team]
        if len(rows) != self.num_envs:
            raise self._game.refusal(
                f"{self._team} went from {self.num_envs} agents to {len(rows)}. Have them all decide after a reset"
            )
        return rows

    def _info(self, rows: Rows) -> dict[str, Any]:
        deciding = np.zeros(self.num_envs, bool)
        deciding[rows.deciding] = True
        info: dict[str, Any] = {"deciding": deciding, "_deciding": np.ones(self.num_envs, bool)}
        if rows.spec.actions.branches:
            info |= {"action_mask": rows.allowed.copy(), "_action_mask": deciding.copy()}
        if rows.final_obs:
            final = np.full(self.num_envs, None, object)
            for row, obs in rows.final_obs.items():
                final[row] = self._spaces.observe(obs)
            info |= {"final_obs": final, "final_info": {}}
            info |= {"_final_obs": rows.ended.copy(), "_final_info": rows.ended.copy()}
        return info
