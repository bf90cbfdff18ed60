"""The half of self-play that acts: it seats opponents, and keeps the score. It can run anywhere."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from tf_trainers.experience.batch import Batch, Choice
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.trainers.ghost.rating import Referee

if TYPE_CHECKING:
    from tf_trainers.trainers.player import Player
    from tf_trainers.trainers.rl_trainer import RLTrainer


@dataclass
class Tally:
    """What happened since the last one was taken."""

    learner_played: bool = False
    scores: list[float] = field(default_factory=list)  # Of the learning team's matches.
    opponent_steps: int = 0


class GhostPlayer:
    """A team that has no opponent seated plays with the latest weights, and is recorded."""

    def __init__(self, learner: Player | RLTrainer) -> None:
        self._learner = learner
        self._referee = Referee()
        self._seated: dict[int, TFPolicy] = {}  # By team.
        self._clones: list[TFPolicy] = []  # They outlast a turn, because each new one has to be compiled.
        self._tally = Tally()

    def seat(self, team: int, weights: Mapping[str, np.ndarray]) -> None:
        if team not in self._seated:
            if len(self._clones) == len(self._seated):
                self._clones.append(self._learner.policy.clone())
            self._seated[team] = self._clones[len(self._seated)]
        self._seated[team].load_weights(weights)

    def is_seated(self, team: int) -> bool:
        return team in self._seated

    def clear_seats(self) -> None:
        self._seated.clear()

    def act(self, team: int, batch: Batch) -> Choice | None:
        if team in self._seated:
            return self._learner.act_with(self._seated[team], batch)
        return self._learner.act(team, batch)

    def record(self, team: int, batch: Batch, choice: Choice | None) -> None:
        if team not in self._seated:
            self._learner.record(team, batch, choice)
            self._tally.learner_played = True
            self._tally.scores += self._referee.scores(batch)
        elif batch.decisions:
            self._tally.opponent_steps += len(batch.decisions.keys)

    def forget(self, game: int) -> None:
        self._learner.forget(game)
        self._referee.forget(game)
        for clone in self._clones:
            clone.forget(game)

    def take_tally(self) -> Tally:
        tally, self._tally = self._tally, Tally()
        return tally

    def close(self) -> None:
        for clone in self._clones:
            clone.close()
