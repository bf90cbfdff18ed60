"""Decides which team learns, for all the self-play behaviors of a run."""

import logging
from typing import TYPE_CHECKING

from tf_trainers.trainers.ghost.rating import Rating

if TYPE_CHECKING:
    from tf_trainers.trainers.ghost.trainer import GhostTrainer

logger = logging.getLogger(__name__)

_MOST_IDLE_STEPS = 50_000  # A learning team that has left the game is not awaited for longer, whatever team_change is.


class GhostController:
    """Teams take turns in the order of their ids, starting with the first to appear."""

    def __init__(self) -> None:
        self.learning_team: int | None = None
        self.turn = 0  # Counts the team changes, over all resumes.
        self.idle_steps = 0  # What opponents have played since a learner last did.
        self._trainers: list[GhostTrainer] = []
        self._teams: dict[int, list[GhostTrainer]] = {}
        self._patience = _MOST_IDLE_STEPS
        self._must_reset = False

    @property
    def team_count(self) -> int:
        return len(self._teams)

    def add_trainer(self, trainer: GhostTrainer) -> None:
        self._trainers.append(trainer)
        self._patience = min(self._patience, trainer.self_play.team_change)

    def subscribe_team_id(self, team_id: int, trainer: GhostTrainer) -> None:
        self._teams.setdefault(team_id, []).append(trainer)
        if self.learning_team is None:
            self.learning_team = team_id

    def opponent_ratings(self) -> list[Rating]:
        """One for each behavior of each team that is not learning."""
        return [rating for trainer in self._trainers for rating in trainer.opponent_ratings()]

    def restore(self, turn: int, learning_team: int | None) -> None:
        """Behaviors are saved at different moments, so after a crash they may disagree. The latest is right."""
        if turn > self.turn or self.learning_team is None:
            self._begin_turn(turn, learning_team)

    def advance(self) -> bool:
        """Changes the learning team if it is time. Returns whether the games have to restart for that."""
        if self.learning_team is not None and self._turn_is_over(self.learning_team):
            self._pass_turn(self.learning_team)
        must_reset, self._must_reset = self._must_reset, False
        return must_reset

    def _turn_is_over(self, team: int) -> bool:
        if self.idle_steps >= self._patience:
            return True
        if team not in self._teams:  # After a resume, it may be yet to appear.
            return False
        learners = self._learners(team)
        return not learners or any(trainer.has_had_its_turn for trainer in learners)

    def _learners(self, team: int) -> list[GhostTrainer]:
        return [trainer for trainer in self._teams[team] if trainer.should_still_train]

    def _pass_turn(self, current: int) -> None:
        waiting = sorted(team for team in self._teams if team != current and self._learners(team))
        if waiting:
            self._begin_turn(self.turn + 1, next((team for team in waiting if team > current), waiting[0]))
            logger.debug("Team %d is learning now.", self.learning_team)

    def _begin_turn(self, turn: int, learning_team: int | None) -> None:
        self.turn, self.learning_team, self.idle_steps = turn, learning_team, 0
        # An episode that one policy began and another ended would be neither's to learn from or be rated on.
        self._must_reset = bool(self._teams)
        for trainer in self._trainers:
            trainer.begin_turn()
