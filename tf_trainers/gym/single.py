"""A game with one agent, as a Gymnasium environment."""

import os
from typing import Any

import gymnasium
import numpy as np

from tf_trainers.gym.game import Game
from tf_trainers.gym.spaces import Spaces
from tf_trainers.unity.lockstep import Rows


class UnityEnv(gymnasium.Env):
    def __init__(self, env: str | os.PathLike[str] | None = None, **options: Any) -> None:
        """`env` is a build, or None for the editor. `options` are those of `Game`."""
        self._game = Game(env, **options)
        self._team = self._game.only_team()
        self._spaces = Spaces(self._rows().spec)
        self.observation_space, self.action_space = self._spaces.observation, self._spaces.new_action_space()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._game.reset(seed, options)
        rows = self._rows()
        return self._spaces.observe(rows.obs, 0), self._info(rows)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._game.step({self._team: self._spaces.act(action, 1)})
        rows = self._rows()
        obs = self._spaces.observe(rows.final_obs[0]) if rows.ended[0] else self._spaces.observe(rows.obs, 0)
        return obs, float(rows.reward[0]), bool(rows.terminated[0]), bool(rows.interrupted[0]), self._info(rows)

    def action_masks(self) -> np.ndarray:
        """The allowed choices of all branches in a row, as sb3-contrib's MaskablePPO asks for them."""
        return self._rows().allowed[0].copy()

    def close(self) -> None:
        self._game.close()

    def _rows(self) -> Rows:
        rows = self._game.teams[self._team]
        if len(rows) != 1:
            raise self._game.refusal(f"{self._team} has {len(rows)} agents, not one. Use UnityVectorEnv")
        return rows

    def _info(self, rows: Rows) -> dict[str, Any]:
        return {"action_mask": self._spaces.mask(rows.allowed[0])} if rows.spec.actions.branches else {}
