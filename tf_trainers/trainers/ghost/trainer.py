"""Wraps any trainer, which then sees the learning team only. Snapshots play for the other teams."""

import logging
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tf_trainers.experience.batch import Batch, Choice
from tf_trainers.experience.episodes import Episodes
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.saving.checkpoint import State
from tf_trainers.saving.model_saver import SavedState
from tf_trainers.stats import StatsPropertyType, tags
from tf_trainers.trainers.ghost.controller import GhostController
from tf_trainers.trainers.ghost.pool import Pool, Snapshot
from tf_trainers.trainers.ghost.rating import Rating, Referee
from tf_trainers.trainers.rl_trainer import RLTrainer
from tf_trainers.trainers.trainer import Trainer

logger = logging.getLogger(__name__)


@dataclass
class _Opponent:
    policy: TFPolicy
    rating: Rating  # Of the snapshot that the policy holds.


class GhostTrainer(Trainer):
    def __init__(self, trainer: RLTrainer, controller: GhostController) -> None:
        assert trainer.settings.self_play
        self.trainer, self.controller, self.self_play = trainer, controller, trainer.settings.self_play
        self.behavior_name, self.settings, self.context = trainer.behavior_name, trainer.settings, trainer.context
        self.rating = Rating(self._first_elo())
        self.pool = Pool(self.self_play.window, self._snapshot())
        self._rng = trainer.policy.spawn_rng()
        self._referee = Referee()
        self._teams: set[int] = set()
        self._opponents: dict[int, _Opponent] = {}  # By team.
        self._clones: list[TFPolicy] = []  # They outlast a turn, because each new one has to be compiled.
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
    def elo(self) -> float:  # type: ignore[override]
        return self.rating.elo

    # Each tick.

    def act(self, team: int, batch: Batch) -> Choice | None:
        if team not in self._teams:
            self._teams.add(team)
            self.controller.subscribe_team_id(team, self)
        if self._plays_latest(team):
            return self.trainer.act(team, batch)
        opponent = self._opponents.get(team) or self._seat_opponent(team)
        return self.trainer.act_with(opponent.policy, batch)

    def record(self, team: int, batch: Batch, choice: Choice | None) -> None:
        if self._plays_latest(team):
            self.trainer.record(team, batch, choice)
            if self.trainer.should_still_train:
                self.controller.idle_steps = 0
                self._rate(self._referee.scores(batch))
        elif batch.decisions:
            self._steps_since_swap += len(batch.decisions.keys)
            self.controller.idle_steps += len(batch.decisions.keys)

    def forget(self, game: int) -> None:
        self.trainer.forget(game)
        self._referee.forget(game)
        for clone in self._clones:
            clone.forget(game)

    def advance(self) -> Episodes | None:
        episodes = self.trainer.advance()
        if episodes is not None:  # So that a summary has the rating even if none of its episodes moved it.
            self.context.stats.add_stat(tags.ELO, self.elo)
        interval = self.self_play.save_steps
        if self.trainer.step // interval > self.pool.snapshots[-1].step // interval and self.context.training:
            self.pool.snapshots.append(self._snapshot())
            self._warn_if_no_rival()
        if self._steps_since_swap >= self.self_play.swap_steps:
            self._steps_since_swap = 0
            for opponent in self._opponents.values():
                opponent.rating = self._swap(opponent.policy)
        return episodes

    def _plays_latest(self, team: int) -> bool:
        return team == self.controller.learning_team or not self.context.training

    def _rate(self, scores: list[float]) -> None:
        if scores:
            opponents, elos = self.controller.opponent_ratings(), []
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

    def _seat_opponent(self, team: int) -> _Opponent:
        if len(self._clones) == len(self._opponents):
            self._clones.append(self.trainer.policy.clone())
        policy = self._clones[len(self._opponents)]
        self._opponents[team] = _Opponent(policy, self._swap(policy))
        return self._opponents[team]

    def _swap(self, policy: TFPolicy) -> Rating:
        """Draws the weights that `policy` plays with until the next swap, and returns their rating."""
        if self._rng.random() < self.self_play.play_against_latest_model_ratio:
            rating, weights = self.rating, self.trainer.latest_weights()
        else:
            _, rating, weights = self.pool.draw(self._rng)
        policy.load_weights(weights)
        return rating

    # For the controller.

    @property
    def has_had_its_turn(self) -> bool:
        return self.trainer.step - self._turn_began >= self.self_play.team_change

    def begin_turn(self) -> None:
        self._turn_began, self._steps_since_swap = self.step, 0
        self._opponents.clear()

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
        for clone in self._clones:
            clone.close()
        self.trainer.close()
