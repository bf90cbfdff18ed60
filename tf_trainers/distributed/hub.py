"""The behaviors of rank 0. They learn from every rank, and answer each dispatch with a bulletin."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import attrs
import cattrs
import numpy as np

from tf_trainers.behaviors import Behaviors
from tf_trainers.distributed.link import Link
from tf_trainers.distributed.messages import Bulletin, Dispatch, Goodbye, News, Play, Role, Stop, WeightValues
from tf_trainers.distributed.ranks import shorten_waits
from tf_trainers.errors import ClusterError, DivergenceError
from tf_trainers.experience.groups import GroupRecorder
from tf_trainers.experience.steps import Steps, map_columns
from tf_trainers.games import GameStopped
from tf_trainers.specs import BehaviorId
from tf_trainers.trainers.ghost.player import Tally
from tf_trainers.trainers.ghost.rating import Rating
from tf_trainers.trainers.ghost.trainer import GhostTrainer, Opponent
from tf_trainers.trainers.rl_trainer import RLTrainer

logger = logging.getLogger(__name__)

STEPS_AHEAD, UPDATES_BEHIND = "Distributed/Steps Ahead", "Distributed/Updates Behind"
_LONGEST_PAUSE = 0.05  # Between two bulletins to a rank. Fewer and larger dispatches are cheaper.


@dataclass
class _Briefing:
    """How things stood at a bulletin, and so for all of the dispatch that answers the next one."""

    lessons: dict[str, int] | None = None
    resets: int = 0
    weights: dict[str, WeightValues] = field(default_factory=dict)
    updates: dict[str, int] = field(default_factory=dict)
    opponents: dict[BehaviorId, Opponent] = field(default_factory=dict)
    ratings: list[Rating] = field(default_factory=list)
    time: float = 0


@dataclass
class _Rank:
    teams: list[BehaviorId] = field(default_factory=list)
    latest: _Briefing = field(default_factory=_Briefing)
    earlier: _Briefing = field(default_factory=_Briefing)  # The next dispatch was played under this.
    due: float | None = None  # When its next bulletin goes out. None while it owes a dispatch.


@attrs.define
class Hub(Behaviors):
    link: Link = attrs.field(kw_only=True)
    _ranks: dict[int, _Rank] = attrs.field(init=False)
    _all_expected_by: float = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        self._ranks = {number: _Rank() for number in self.link.others}
        self._all_expected_by = time.monotonic() + self.options.env_settings.timeout_wait
        if self._ranks:
            shorten_waits(self.games)

    @property
    def finished(self) -> bool:
        """A rank that is still starting may bring a behavior that no other has."""
        all_here = all(rank.teams for rank in self._ranks.values()) or time.monotonic() > self._all_expected_by
        return all_here and super().finished

    def advance(self) -> None:
        while letter := self.link.receive():
            number, message = letter
            if isinstance(message, Goodbye):
                raise self._ending(number, message)
            self._take(number, message)
        if self.finished:
            return  # The last save follows.
        super().advance()
        for number, rank in self._ranks.items():
            if rank.due is not None and rank.due <= time.monotonic():
                self.link.send(number, self._bulletin(rank))

    def finish(self) -> None:
        if self.should_stop() and not self.folder.inference:
            logger.info("Do not press Ctrl+C again: mpiexec would kill the job before it has saved.")
        for number in self._ranks:
            self.link.send(number, Stop({name: trainer.step for name, trainer in self.trainers.items()}))
        super().finish()

    def _ending(self, number: int, goodbye: Goodbye) -> Exception:
        reason = f"Rank {number}: {goodbye.reason}"
        if goodbye.diverged is not None:
            return self._learner(goodbye.diverged).divergence(DivergenceError(reason))
        return ClusterError(reason) if goodbye.failed else GameStopped(reason)

    def _learner(self, name: str) -> RLTrainer:
        trainer = self.trainers[name]
        return trainer.trainer if isinstance(trainer, GhostTrainer) else trainer  # type: ignore[return-value]

    def _allowance(self, name: str) -> int:
        """A rank has two of these outstanding at most: one in a dispatch, and one that it plays meanwhile."""
        return max(self._learner(name).most_lag_of_ranks // (2 * len(self._ranks)), 1)

    # Dispatches.

    def _take(self, number: int, dispatch: Dispatch) -> None:
        rank = self._ranks[number]
        for team, spec, info, agents in dispatch.sightings:
            self.teams.check(team, spec, f"rank {number}")
            self.meet(team.name, spec, info, agents)
            rank.teams.append(team)
        self.add_game_stats(dispatch.stats)
        for name, play in dispatch.plays.items():
            self._take_play(name, play, rank.earlier)
        # The next bulletin is to arrive when the rank has used about half of its allowance.
        used = max((play.actions / self._allowance(name) for name, play in dispatch.plays.items()), default=0)
        pause = (rank.latest.time - rank.earlier.time) / (2 * used) if used else _LONGEST_PAUSE
        rank.due = rank.latest.time + min(pause, _LONGEST_PAUSE)

    def _take_play(self, name: str, play: Play, briefing: _Briefing) -> None:
        trainer, learner = self.trainers[name], self._learner(name)
        if play.tally and isinstance(trainer, GhostTrainer):
            trainer.count(Tally(**play.tally), briefing.ratings)
        if play.actions and not trainer.is_finished:
            learner.stats.add_stat(STEPS_AHEAD, play.actions)
            learner.stats.add_stats(UPDATES_BEHIND, np.full(play.actions, learner.updates - briefing.updates[name]))
        if play.steps.rows or play.counted:
            if learner.player.uncounted_steps:  # Left waiting, rank 0's own would overfill the buffer later.
                self.absorb(name, *learner.player.take(), of_this_lesson=True)
            for steps, count in portions(play, learner):
                self.absorb(name, steps, count, of_this_lesson=briefing.lessons == self.curriculum.lessons())

    # Bulletins.

    def _bulletin(self, rank: _Rank) -> Bulletin:
        before = rank.latest
        now = _Briefing(self.curriculum.lessons(), self.resets, time=time.monotonic())
        rank.earlier, rank.latest, rank.due = before, now, None
        for team in rank.teams:
            trainer = self.trainers[team.name]
            if isinstance(trainer, GhostTrainer) and (opponent := trainer.opponent_for(team.team)):
                now.opponents[team] = opponent
        now.ratings = self.factory.ghost_controller.opponent_ratings()
        return Bulletin(
            {name: self._news(name, before, now) for name in dict.fromkeys(team.name for team in rank.teams)},
            parameters=self.curriculum.samplers() if now.lessons != before.lessons else None,
            must_reset=now.resets != before.resets,
            turn=self.factory.ghost_controller.turn,
        )

    def _news(self, name: str, before: _Briefing, now: _Briefing) -> News:
        learner, known = self._learner(name), before.weights.get(name, {})
        now.weights[name], now.updates[name] = learner.latest_weights(), learner.updates
        return News(
            role=None if name in before.weights else self._role(name),
            step=learner.step,
            finished=learner.is_finished,
            weights={key: value for key, value in now.weights[name].items() if value is not known.get(key)},
            opponents={
                team.team: opponent.weights
                for team, opponent in now.opponents.items()
                if team.name == name and opponent is not before.opponents.get(team)
            },
        )

    def _role(self, name: str) -> Role:
        learner = self._learner(name)
        return Role(
            architecture=cattrs.unstructure(learner.policy.architecture),
            settings=learner.settings.as_dict(),
            seed=learner.context.seed,
            training=learner.context.training,
            counts_at_once=learner.context.counts_at_once,
            records_groups=isinstance(learner.player.recorder, GroupRecorder),
            allowance=self._allowance(name),
        )


def portions(play: Play, learner: RLTrainer) -> Iterator[tuple[Steps, int | None]]:
    """Cuts after each segment that reaches an update or a save, so that these come as soon as on one machine."""
    rest, context = play.steps, learner.context
    while context.training and (room := min(learner.steps_until_update(), learner.steps_until_save())) > 0:
        _, closing = rest.segments()
        last = np.searchsorted(closing - np.arange(len(closing)), room)
        if last >= len(closing) - 1:
            break
        yield _rows(rest, slice(closing[last] + 1)), 0 if context.counts_at_once else None
        rest = _rows(rest, slice(closing[last] + 1, None))
    yield rest, play.counted if context.counts_at_once else None


def _rows(steps: Steps, rows: slice) -> Steps:
    return map_columns(lambda column: column[rows], steps)
