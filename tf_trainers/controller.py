"""The loop of a run: receive, act, reply, record, learn."""

import time
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from tf_trainers.errors import ResourceError
from tf_trainers.experience.pooling import PooledTicks
from tf_trainers.games import Games, Tick
from tf_trainers.graph.tensorflow import tf
from tf_trainers.stats import Timers


class Playing(Protocol):
    """`Behaviors`, or what stands in for them on a rank that does not learn."""

    @property
    def trainers(self) -> Mapping[str, Any]:
        """Each has the `act` and `record` of a `Trainer`."""

    @property
    def finished(self) -> bool: ...

    def notice(self, tick: Tick) -> None: ...

    def advance(self) -> None: ...


class TrainerController:
    def __init__(self, games: Games, behaviors: Playing, timers: Timers) -> None:
        self._games, self._behaviors, self._timers = games, behaviors, timers

    def start_learning(self, should_stop: Callable[[], bool]) -> None:
        try:
            while not should_stop() and not self._behaviors.finished:
                self.advance()
        except (MemoryError, tf.errors.ResourceExhaustedError) as error:
            raise ResourceError(
                "Training ran out of memory, on the machine or on its GPU. Lower batch_size, buffer_size, time_horizon "
                "or --num-envs, or close other programs, then use --resume."
            ) from error

    def advance(self) -> None:
        """Answers every game that is ready. All else waits until the games have their replies and are busy again."""
        behaviors = self._behaviors
        started = time.perf_counter()
        ticks = self._games.receive()
        if behaviors.trainers:  # Until then it is start-up, or the wait for Play.
            self._timers.add("game", time.perf_counter() - started)

        for tick in ticks:
            behaviors.notice(tick)

        started = time.perf_counter()
        pooled = PooledTicks(ticks)
        turns = [(team, batch, behaviors.trainers[team.name].act(team.team, batch)) for team, batch in pooled.batches()]
        pooled.reply(self._games, {team: choice for team, _, choice in turns if choice})
        for team, batch, choice in turns:
            behaviors.trainers[team.name].record(team.team, batch, choice)
        self._timers.add("acting", time.perf_counter() - started)

        behaviors.advance()
