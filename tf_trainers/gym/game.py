"""The game behind an environment: how it is launched, seeded and reset."""

import logging
import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from tf_trainers.errors import GameError
from tf_trainers.games import Actions
from tf_trainers.settings import ConstantSettings, EngineSettings
from tf_trainers.specs import BehaviorId
from tf_trainers.unity.lockstep import Lockstep, Rows
from tf_trainers.unity.single import SingleGame

logger = logging.getLogger(__name__)


class Game:
    """Starts out reset, since a game describes its behaviors only with their first observations."""

    _lockstep: Lockstep
    _untouched: bool  # Still as it was at launch, so that a reset has nothing to do.

    def __init__(
        self,
        env: str | os.PathLike[str] | None,
        *,
        behavior: str | None = None,
        seed: int = 0,
        parameters: Mapping[str, float] | None = None,
        time_scale: float = 20,
        no_graphics: bool = False,
        env_args: Sequence[str] = (),
        num_areas: int = 1,
        base_port: int | None = None,
        timeout_wait: float = 60,
    ) -> None:
        self._open = partial(
            SingleGame, env, base_port, timeout=timeout_wait, arguments=env_args, headless=no_graphics, areas=num_areas
        )
        self._is_build, self._engine = env is not None, EngineSettings(time_scale=time_scale)
        self._watched = BehaviorId.parse(behavior) if behavior else None
        self._parameters = dict(parameters or {})
        self._launch(seed)

    @property
    def teams(self) -> dict[BehaviorId, Rows]:
        teams = self._lockstep.teams
        return {self._watched: teams[self._watched]} if self._watched else teams

    def only_team(self) -> BehaviorId:
        if len(self.teams) > 1:
            raise self.refusal(f"The game has the behaviors {self._listed()}. Name one with behavior=")
        self._watched = self._lockstep.watched = next(iter(self.teams))
        return self._watched

    def refusal(self, cause: str) -> GameError:
        """Ends the game, and gives the error to raise."""
        self.close()
        return GameError(f"{cause}, or use UnityParallelEnv.")

    def reset(self, seed: int | None, options: Mapping[str, Any] | None) -> None:
        """A game takes its seed only at launch, so a seed restarts the build."""
        parameters = (options or {}).get("parameters", {})
        self._parameters.update(parameters)
        if self._untouched and not parameters and seed in (None, self._seed):
            pass
        elif seed is not None and self._is_build:
            self.close()
            self._launch(seed)
        else:
            if seed not in (None, self._seed):
                logger.warning("The editor keeps the seed that it got when Play was pressed.")
            self._send_parameters()
            self._lockstep.reset()
        self._untouched = False

    def step(self, actions: Mapping[BehaviorId, Actions]) -> None:
        self._untouched = False
        self._lockstep.step(actions)

    def close(self) -> None:
        self._lockstep.game.close()

    def _launch(self, seed: int) -> None:
        self._seed, self._untouched = seed, True
        self._lockstep = lockstep = Lockstep(self._open(seed=seed))
        try:
            lockstep.game.set_engine(self._engine)
            self._send_parameters()
            lockstep.reset()
            if self._watched:
                self._await_watched(self._watched)
        except BaseException:
            self.close()
            raise

    def _await_watched(self, team: BehaviorId) -> None:
        lockstep = self._lockstep
        brains = lockstep.game.conversation.brains
        if team not in [BehaviorId.parse(name) for name, brain in brains.items() if brain.trainable]:
            raise GameError(f"The game has no behavior {team}. It has {self._listed()}.")
        lockstep.watched = team
        if team not in lockstep.teams:
            lockstep.step({})

    def _send_parameters(self) -> None:
        constants = {name: ConstantSettings(value=float(value)) for name, value in self._parameters.items()}
        self._lockstep.game.set_parameters(constants)

    def _listed(self) -> str:
        return ", ".join(map(str, self._lockstep.teams))
