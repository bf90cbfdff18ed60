"""Scores saved policies in a game. It writes nothing, and loads TensorFlow only for a checkpoint."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from tf_trainers.curriculum import EnvironmentParameterManager
from tf_trainers.errors import GameError
from tf_trainers.evaluation.lineup import Lineup
from tf_trainers.evaluation.sample import EpisodeSample, Score
from tf_trainers.experience.pooling import PooledTicks
from tf_trainers.file_names import CONFIGURATION, LOGS, STATUS
from tf_trainers.games import Games, GameStopped
from tf_trainers.results.layout import SavedBehavior, find_behaviors
from tf_trainers.results.status import read_status
from tf_trainers.settings import RunOptions, Sampler, load_options
from tf_trainers.settings.loading import build_options, group_flags
from tf_trainers.specs import BehaviorId
from tf_trainers.unity import UnityGames

logger = logging.getLogger(__name__)

__all__ = ["Evaluation", "Score", "evaluate"]

_SECONDS_BETWEEN_NEWS = 10


class Evaluation(NamedTuple):
    scores: list[Score]  # One for each team.
    seed: int
    complete: bool  # Otherwise it was stopped early, and long episodes are missing more than short ones.


def evaluate(
    *paths: Path | str,
    episodes: int = 100,
    behavior: str | None = None,
    config: Path | None = None,
    command: Sequence[str] | None = None,
    **flags: Any,
) -> Evaluation:
    """Plays `episodes` episodes for each team, or for those of `behavior` alone.

    paths: runs, behaviors' folders, checkpoints or ONNX files, which between them cover the game's behaviors.
    config: where the environment parameters come from, in place of the run's own configuration.yaml.
    command: starts the game, in place of `env_path`.
    flags: as for `train`, such as `env_path`, `num_envs`, `seed` and `deterministic`.
    """
    saved = [each for path in paths for each in find_behaviors(Path(path))]
    if command:
        flags["env_path"] = command[0]
    elif flags.get("env_path"):
        flags["env_path"] = str(flags["env_path"])
    options = build_options({}, group_flags(flags))
    env = options.env_settings
    env.seed = env.chosen_seed()
    parameters = _parameters(saved[0], config, options)

    samples: dict[BehaviorId, EpisodeSample] = {}
    with (
        closing(Lineup(saved, env.seed, options.deterministic)) as lineup,
        closing(UnityGames(env, options.engine_settings, env.seed, None, command=command)) as games,
    ):
        games.set_parameters(parameters)
        games.start()
        complete = False
        try:
            _play(games, lineup, samples, lambda: EpisodeSample(episodes), behavior)
            complete = True
        except (GameStopped, KeyboardInterrupt) as reason:
            logger.warning(
                "%s Too few episodes have ended, and those lean to the short ones.", str(reason) or "Stopped."
            )
    if absent := lineup.unused():
        logger.warning("These never appeared in the game, and have no score: %s.", ", ".join(absent))
    scores = [samples[team].score(team, lineup.sources[team.name]) for team in _scored(samples, behavior)]
    return Evaluation(scores, env.seed, complete)


def _play(
    games: Games,
    lineup: Lineup,
    samples: dict[BehaviorId, EpisodeSample],
    new_sample: Callable[[], EpisodeSample],
    behavior: str | None,
) -> None:
    next_news = time.monotonic() + _SECONDS_BETWEEN_NEWS
    while not (teams := _scored(samples, behavior)) or not all(samples[team].is_complete for team in teams):
        if samples and not teams and all(sample.is_complete for sample in samples.values()):
            names = ", ".join(sorted({team.name for team in samples}))
            raise GameError(f"The behavior {behavior!r} has not appeared in the game, which has: {names}.")
        ticks = games.receive()
        for tick in ticks:
            lineup.notice(tick)
            for sample in samples.values() if tick.fresh else ():
                sample.abandon(tick.game)
        pooled, choices = PooledTicks(ticks), {}
        for team, batch in pooled.batches():
            if team not in samples:
                samples[team] = new_sample()
            samples[team].add(batch)
            if choice := lineup.policies[team.name].act(batch):
                choices[team] = choice
        pooled.reply(games, choices)
        if time.monotonic() > next_news:
            next_news = time.monotonic() + _SECONDS_BETWEEN_NEWS
            for team in teams:
                logger.info("%s: %d of %d episodes.", team, len(samples[team].ended), samples[team].size)


def _scored(samples: dict[BehaviorId, EpisodeSample], behavior: str | None) -> list[BehaviorId]:
    return sorted(team for team in samples if behavior in (None, team.name))


def _parameters(saved: SavedBehavior, config: Path | None, options: RunOptions) -> dict[str, Sampler]:
    """The environment parameters, at the lessons that the run has reached."""
    run = saved.folder.parent
    if config is None and not (config := run / CONFIGURATION).exists():
        return {}
    trained = load_options(config, to_run=False)
    options.env_settings.resampling_interval = trained.env_settings.resampling_interval
    curriculum = EnvironmentParameterManager(trained.environment_parameters)
    if trained.environment_parameters and (status := run / LOGS / STATUS).exists():
        curriculum.restore(read_status(status))
    curriculum.log_lessons()
    return curriculum.samplers()
