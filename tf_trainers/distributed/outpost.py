"""The behaviors of a rank other than 0. They act and record, with the weights that rank 0 sends."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cattrs

from tf_trainers.behaviors import Teams, agents_of
from tf_trainers.controller import TrainerController
from tf_trainers.distributed.link import Link
from tf_trainers.distributed.messages import Bulletin, Dispatch, News, Play, Role, Sighting, Stop
from tf_trainers.distributed.ranks import SEED_STRIDE, BehaviorDivergedError, next_message, reseeded, shorten_waits
from tf_trainers.experience.batch import Batch, Choice
from tf_trainers.experience.groups import GroupRecorder
from tf_trainers.experience.recorder import Recorder
from tf_trainers.games import Games, GameStopped, Tick
from tf_trainers.graph.devices import device_for_rank, open_device
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.saving.importing import GameScale
from tf_trainers.settings import RunOptions, TrainerSettings
from tf_trainers.settings.structure import structure
from tf_trainers.specs import BehaviorId
from tf_trainers.stats import ConsoleWriter, StatsReporter, Timers
from tf_trainers.trainers.ghost.player import GhostPlayer
from tf_trainers.trainers.placement import place
from tf_trainers.trainers.player import Player
from tf_trainers.trainers.summaries import Summaries
from tf_trainers.trainers.trainer import TrainerContext

_EPISODE_BITS = 48  # The bits above tell the ranks' episodes apart.


class Deputy:
    """Stands in for one behavior's trainer."""

    def __init__(self, role: Role, context: TrainerContext, step: int, rank: int) -> None:
        name, settings = context.stats.category, structure(role.settings, TrainerSettings)
        architecture = cattrs.structure(role.architecture, Architecture)
        placement = place(name, architecture, settings, context, learns=False)
        policy = TFPolicy(architecture, context.seed, settings.network_settings.deterministic, placement)
        recorder = (GroupRecorder if role.records_groups else Recorder)(
            architecture.spec, policy.actor.memory_size, settings.time_horizon
        )
        self._player = Player(policy, recorder, role.counts_at_once, partial(BehaviorDivergedError, name))
        self._ghost = GhostPlayer(self._player) if settings.self_play else None
        self._playing = self._ghost or self._player
        self._summaries = Summaries(context.stats, settings.summary_freq, role.training)
        self._allowance, self._step, self._rank, self._finished = role.allowance, step, rank, False

    def act(self, team: int, batch: Batch) -> Choice | None:
        return self._playing.act(team, batch)

    def record(self, team: int, batch: Batch, choice: Choice | None) -> None:
        # A finished behavior's opponents still count, towards the end of an absent team's turn.
        if not self._finished or (self._ghost and self._ghost.is_seated(team)):
            self._playing.record(team, batch, choice)

    def forget(self, game: int) -> None:
        self._playing.forget(game)

    @property
    def is_too_far_ahead(self) -> bool:
        return self._player.recorder.new_steps >= self._allowance

    def hand_in(self, step: int) -> Play:
        """Also writes this rank's own console line, if the run's step has passed a summary."""
        actions = self._player.recorder.new_steps
        steps, counted = self._player.take()
        steps.episode[:] += self._rank << _EPISODE_BITS
        self._summaries.write_due(self._summaries.score(steps, self._step), self._step, step)
        self._step = step
        return Play(steps, counted, actions, vars(self._ghost.take_tally()) if self._ghost else None)

    def finish(self, step: int) -> None:
        self.hand_in(step)
        self._summaries.finish(step)

    def hear(self, news: News, is_new_turn: bool) -> None:
        self._finished = news.finished
        if news.weights:
            self._player.policy.load_weights(news.weights)
        if self._ghost:
            if is_new_turn:
                self._ghost.clear_seats()
            for team, weights in news.opponents.items():
                self._ghost.seat(team, weights)

    def close(self) -> None:
        if self._ghost:
            self._ghost.close()
        self._player.policy.close()


class Outpost:
    finished = False  # That is for rank 0 to say.

    def __init__(self, link: Link, games: Games, options: RunOptions, should_stop: Callable[[], bool]) -> None:
        self.trainers: dict[str, Deputy] = {}
        self._link, self._games, self._should_stop, self._rank = link, games, should_stop, link.world.rank
        self._device = device_for_rank(options.torch_settings.device, link.world.local_rank)
        open_device(self._device)
        shorten_waits(games)
        self._console = ConsoleWriter(self._rank)
        self._teams = Teams()
        self._sighted: dict[BehaviorId, Sighting] = {}
        self._dispatch = Dispatch([], {}, [])
        self._turn, self._must_reset = 0, False

    def play(self) -> None:
        self._link.send(0, self._dispatch)
        TrainerController(self._games, self, Timers()).start_learning(self._should_stop)

    def notice(self, tick: Tick) -> None:
        if tick.fresh:
            for deputy in self.trainers.values():
                deputy.forget(tick.game)
        self._dispatch.stats.extend(tick.stats)
        for team in self._teams.newcomers(tick):
            if team not in self._sighted:
                self._sighted[team] = Sighting(team, tick.reports[team].spec, tick.info, agents_of(team.name, tick))
                self._dispatch.sightings.append(self._sighted[team])
        if self._dispatch.sightings:
            self._exchange(wait=True)  # The dispatch that names them goes out,
            self._exchange(wait=True)  # and its answer says how they play.

    def advance(self) -> None:
        self._exchange(wait=any(deputy.is_too_far_ahead for deputy in self.trainers.values()))
        if self._must_reset:
            self._must_reset = False
            self._games.reset()

    def close(self) -> None:
        for deputy in self.trainers.values():
            deputy.close()

    def _exchange(self, wait: bool) -> None:
        message = next_message(self._link, self._should_stop, wait)
        if isinstance(message, Stop):
            for name, deputy in self.trainers.items():
                deputy.finish(message.steps[name])
            raise GameStopped("The run has ended.")
        if message:
            plays = {name: deputy.hand_in(message.news[name].step) for name, deputy in self.trainers.items()}
            self._link.send(0, self._dispatch._replace(plays=plays))
            self._dispatch = Dispatch([], {}, [])
            self._hear(message)

    def _hear(self, bulletin: Bulletin) -> None:
        for name, news in bulletin.news.items():
            if news.role:
                self.trainers[name] = Deputy(news.role, self._context(name, news.role), news.step, self._rank)
            self.trainers[name].hear(news, bulletin.turn != self._turn)
        if bulletin.parameters is not None:
            self._games.set_parameters(reseeded(bulletin.parameters, self._rank))
        self._turn = bulletin.turn
        self._must_reset |= bulletin.must_reset

    def _context(self, name: str, role: Role) -> TrainerContext:
        agents = max(sighting.agents for team, sighting in self._sighted.items() if team.name == name)
        return TrainerContext(
            Path(),
            StatsReporter(name, [self._console]),
            seed=role.seed + self._rank * SEED_STRIDE,
            scale=GameScale(agents=agents),
            device=self._device,
        )
