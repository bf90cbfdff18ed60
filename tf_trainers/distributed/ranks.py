"""How a rank's part in a run begins and ends. Whatever goes wrong anywhere is said once, by rank 0."""

import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import attrs

from tf_trainers.distributed.link import Link
from tf_trainers.distributed.messages import Goodbye
from tf_trainers.distributed.world import World, launcher_hidden
from tf_trainers.errors import ClusterError, DivergenceError, UserError
from tf_trainers.games import Games, GamesFactory, GameStopped
from tf_trainers.settings import RunOptions, Sampler
from tf_trainers.unity import UnityGames

logger = logging.getLogger(__name__)

SEED_STRIDE = 100_003  # Between ranks. Within one, the games and their restarts count up from its seed.
_GAME_WAIT = 0.01  # So that slow games do not keep the other ranks waiting for an answer.
_NAP = 0.2


class BehaviorDivergedError(DivergenceError):
    def __init__(self, behavior_name: str, cause: DivergenceError) -> None:
        super().__init__(cause)
        self.behavior_name = behavior_name


@contextmanager
def linked(world: World, patience: float) -> Iterator[Link]:
    """Only rank 0 leaves with an error, since a launcher may kill the whole job as soon as any rank fails."""
    link, goodbye = Link(world, patience), Goodbye("It was told to stop.")
    try:
        with launcher_hidden():
            yield link
    except Exception as error:
        if not world.rank:
            raise
        logger.debug("Rank %d is leaving.", world.rank, exc_info=True)
        goodbye = _goodbye_for(error)
    finally:
        missing = link.close(goodbye)
    if missing:
        raise ClusterError(goodbye.reason if goodbye.failed else f"Rank {missing[0]} did not answer at the run's end.")
    if not world.rank:
        _log_late_failures(link)


def _goodbye_for(error: Exception) -> Goodbye:
    if isinstance(error, GameStopped):
        return Goodbye(str(error))
    reason = str(error) if isinstance(error, UserError | OSError) else "".join(traceback.format_exception(error))
    return Goodbye(reason, True, error.behavior_name if isinstance(error, BehaviorDivergedError) else None)


def _log_late_failures(link: Link) -> None:
    while letter := link.receive():
        rank, message = letter
        if isinstance(message, Goodbye) and message.failed:
            logger.warning("Rank %d failed as the run ended: %s", rank, message.reason)


def play_for_rank_0(options: RunOptions, games: GamesFactory, link: Link, should_stop: Callable[[], bool]) -> None:
    """The whole run of a rank other than 0. Of `options`, it reads only how to run its games, and on which device."""
    world, env = link.world, options.env_settings
    welcome = next_message(link, should_stop)
    env.seed = (welcome.seed + world.rank * SEED_STRIDE) % 2**31
    env.base_port = env.base_port and env.base_port + world.first_game
    logs = options.checkpoint_settings.own_logs_dir / f"rank-{world.rank}"
    with closing(games(options, logs)) as source:
        source.set_parameters(reseeded(welcome.parameters, world.rank))
        source.start()

        from tf_trainers.distributed.outpost import Outpost  # The games start up while TensorFlow is imported.

        with closing(Outpost(link, source, options, should_stop)) as outpost:
            outpost.play()


def next_message(link: Link, should_stop: Callable[[], bool], wait: bool = True) -> Any:
    """From rank 0. Without `wait`, it may be None."""
    while not (letter := link.receive(_NAP if wait else 0)):
        if not wait:
            return None
        if should_stop():
            raise GameStopped("It was told to stop.")
    if isinstance(letter[1], Goodbye):
        raise GameStopped("The run has ended.")
    return letter[1]


def reseeded(parameters: dict[str, Sampler], rank: int) -> dict[str, Sampler]:
    """A sampler with a seed of its own would draw the same values on every rank."""
    return {
        name: sampler if sampler.seed == -1 else attrs.evolve(sampler, seed=sampler.seed + rank * SEED_STRIDE)
        for name, sampler in parameters.items()
    }


def shorten_waits(games: Games) -> None:
    if isinstance(games, UnityGames):
        games.longest_wait = _GAME_WAIT
