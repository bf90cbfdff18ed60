"""Wraps any trainer, which then sees the learning team only. Snapshots play for the other teams."""

import logging
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tf_trainers.experience.batch import Batch, Choice
from tf_trainers.experience.episodes import Episodes
from tf_trainers.experience.steps import Steps
from tf_trainers.saving.base_saver import SavedState
from tf_trainers.saving.checkpoint import State
from tf_trainers.stats import StatsPropertyType, tags
from tf_trainers.trainers.ghost.controller import GhostController
from tf_trainers.trainers.ghost.player import GhostPlayer, Tally
from tf_trainers.trainers.ghost.pool import Pool, Snapshot
from tf_trainers.trainers.ghost.rating import Rating
from tf_trainers.trainers.rl_trainer import RLTrainer
from tf_trainers.trainers.trainer import Trainer

logger = logging.getLogger(__name__)


class Opponent(NamedTuple):
    """Who plays for a team until the next swap."""

    rating: Rating
    weights: Mapping[str, np.ndarray]


class GhostTrainer(Trainer):
    def __init__(self, trainer: RLTrainer, controller: GhostController) -> None:
        assert trainer.settings.self_play
        self.trainer, self.controller, self.self_play = trainer, controller, trainer.settings.self_play
        self.behavior_name, self.settings, self.context = trainer.behavior_name, trainer.settings, trainer.context
        self.rating = Rating(self._first_elo())
        self.pool = Pool(self.self_play.window, self._snapshot())
        self._rng = trainer.policy.spawn_rng()
        self._player = GhostPlayer(trainer)
        self._teams: set[int] = set()
        self._opponents: dict[int, Opponent] = {}  # By team.
        self._turn_began = trainer.step
        self._steps_since_swap = 0  # Played by the opponents.
        self._warned_of_no_rival = False
        controller.add_trainer(self)
        trainer.model_saver.register(SavedState("self_play", self._state, self._restore))
        self.context.stats.add_property(StatsPropertyType.SELF_PLAY, True)

    @property
    def step(self) -> int:  # type: ignore[override]
        return self.trainer.step

    @property
    def reward(self) -> float | None:  # type: ignore[override]
        return self.trainer.reward

    @property
    def saves(self) -> int:  # type: ignore[override]
        return self.trainer.saves

    @property
    def is_publishing(self) -> bool:
        return self.trainer.is_publishing

    @property
    def elo(self) -> float:  # type: ignore[override]
        return self.rating.elo

    # Each tick.

    def act(self, team: int, batch: Batch) -> Choice | None:
        self.opponent_for(team)
        return self._player.act(team, batch)

    def record(self, team: int, batch: Batch, choice: Choice | None) -> None:
        self._player.record(team, batch, choice)
        self.count(self._player.take_tally(), self.controller.opponent_ratings())

    def forget(self, game: int) -> None:
        self._player.forget(game)

    def count(self, tally: Tally, opponents: Sequence[Rating]) -> None:
        """Takes in what was played, anywhere, against these opponents."""
        self._steps_since_swap += tally.opponent_steps
        self.controller.idle_steps += tally.opponent_steps
        if tally.learner_played and self.trainer.should_still_train:
            self.controller.idle_steps = 0
            self._rate(tally.scores, opponents)

    def advance(self) -> Episodes | None:
        return self._follow(self.trainer.advance())

    def absorb(self, steps: Steps, learn: bool = True, count: int | None = None) -> Episodes | None:
        return self._follow(self.trainer.absorb(steps, learn=learn, count=count))

    def _follow(self, episodes: Episodes | None) -> Episodes | None:
        if episodes is not None:  # So that a summary has the rating even if none of its episodes moved it.
            self.context.stats.add_stat(tags.ELO, self.elo)
        interval = self.self_play.save_steps
        if self.trainer.step // interval > self.pool.snapshots[-1].step // interval and self.context.training:
            self.pool.snapshots.append(self._snapshot())
            self._warn_if_no_rival()
        if self._steps_since_swap >= self.self_play.swap_steps:
            self._steps_since_swap = 0
            for team in self._opponents:
                self._swap(team)
        return episodes

    def _rate(self, scores: list[float], opponents: Sequence[Rating]) -> None:
        if scores:
            elos = []
            for score in scores:
                self.rating.update(score, opponents)
                elos.append(self.rating.elo)
            self.context.stats.add_stats(tags.ELO, np.array(elos))

    def _warn_if_no_rival(self) -> None:
        if self.controller.team_count < 2 and not self._warned_of_no_rival:
            self._warned_of_no_rival = True
            logger.warning(
                "%s has self_play, but no other team has appeared, so it plays no snapshots and its ELO cannot move. "
                "Give its opponents another Team Id in their Behavior Parameters, and self_play in the config.",
                self.behavior_name,
            )

    # Opponents.

    def _snapshot(self) -> Snapshot:
        return Snapshot(self.step, Rating(self.elo), self.trainer.latest_weights())

    def opponent_for(self, team: int) -> Opponent | None:
        """Enters a new team, and draws its opponent if it has none. None if the team plays the latest weights."""
        if team not in self._teams:
            self._teams.add(team)
            self.controller.subscribe_team_id(team, self)
        if team != self.controller.learning_team and self.context.training and team not in self._opponents:
            self._swap(team)
        return self._opponents.get(team)

    def _swap(self, team: int) -> None:
        if self._rng.random() < self.self_play.play_against_latest_model_ratio:
            rating, weights = self.rating, self.trainer.latest_weights()
        else:
            _, rating, weights = self.pool.draw(self._rng)
        self._opponents[team] = Opponent(rating, weights)
        self._player.seat(team, weights)

    # For the controller.

    @property
    def has_had_its_turn(self) -> bool:
        return self.trainer.step - self._turn_began >= self.self_play.team_change

    def begin_turn(self) -> None:
        self._turn_began, self._steps_since_swap = self.step, 0
        self._opponents.clear()
        self._player.clear_seats()

    def opponent_ratings(self) -> list[Rating]:
        return [opponent.rating for opponent in self._opponents.values()]

    # Saving.

    def _first_elo(self) -> float:
        """The original kept the rating in training_status.json only. One in a checkpoint replaces this."""
        saved = self.context.status.get("elo") if self.trainer.model_saver.resumed else None
        return saved if isinstance(saved, int | float) and math.isfinite(saved) else self.self_play.initial_elo

    def _state(self) -> State:
        return self.pool.state() | {
            "elo": self.elo,
            "learning_team": self.controller.learning_team,
            "turn": self.controller.turn,
            "turn_began": self._turn_began,
            "steps_since_swap": self._steps_since_swap,
        }

    def _restore(self, state: State) -> None:
        self.rating.elo = self.pool.snapshots[0].rating.elo = state["elo"]
        self.pool.restore(state, self.trainer.policy.weight_names, self.step)
        self.controller.restore(state["turn"], state["learning_team"])
        if state["turn"] == self.controller.turn:
            self._turn_began, self._steps_since_swap = min(state["turn_began"], self.step), state["steps_since_swap"]

    def save_model(self) -> None:
        self.trainer.save_model()

    def status(self) -> dict[str, Any]:
        return self.trainer.status() | {"elo": self.elo}

    def close(self) -> None:
        self._player.close()
        self.trainer.close()
