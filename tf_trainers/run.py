"""One run from start to end: claim its folder, start the games, train, and save whatever happens."""

import copy
import logging
import os
import random
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tf_trainers.curriculum import EnvironmentParameterManager
from tf_trainers.games import Games, GameStopped
from tf_trainers.results import RunFolder
from tf_trainers.settings import RunOptions, load_options
from tf_trainers.settings.loading import build_options, group_flags
from tf_trainers.stats import (
    BehaviorResult,
    ConsoleWriter,
    GaugeWriter,
    Progress,
    StatsWriter,
    Timers,
    console_logging,
    print_summary,
)
from tf_trainers.stats.plugins import plugin_writers
from tf_trainers.stopping import stop_requests
from tf_trainers.unity import UnityGames

if TYPE_CHECKING:
    from tf_trainers import controller
    from tf_trainers.trainers.rl_trainer import RLTrainer

logger = logging.getLogger(__name__)

# From the run's options, which hold its seed, and the folder for the games' logs.
GamesFactory = Callable[[RunOptions, Path], Games]


def unity_games(options: RunOptions, logs: Path, command: Sequence[str] | None = None) -> Games:
    env = options.env_settings
    return UnityGames(env, options.engine_settings, env.seed, logs, command=command)


def train(
    config: RunOptions | dict[str, Any] | Path | str | None = None,
    *,
    games: GamesFactory = unity_games,
    trainer_classes: "Mapping[str, type[RLTrainer]] | None" = None,
    stats_writers: Sequence[StatsWriter] = (),
    folder_class: type[RunFolder] = RunFolder,
    controller_class: "Callable[..., controller.TrainerController] | None" = None,
    rank: int | None = None,
    **flags: Any,
) -> dict[str, BehaviorResult]:
    """Does what `mlagents-learn` does, and returns where it left each behavior.

    config: a config file of any era, its contents, or finished options.
    flags: the command's flags under their names in the YAML, such as `env_path`, `run_id` and `resume`.
    games, trainer_classes, stats_writers: another source of games, replacements for the built-in trainers
    by `trainer_type`, and more places for statistics to go.
    folder_class, controller_class: replacements for the run's folder and its loop.  rank: for the console line.
    """
    options = _read_options(config, flags)
    if options.env_settings.seed == -1:
        options.env_settings.seed = random.SystemRandom().randrange(10_000)
    timers = Timers()
    with console_logging(options.debug), stop_requests() as stop_requested, folder_class(options) as folder:
        with ExitStack() as resources:
            folder.write_configuration(options, {})
            curriculum = EnvironmentParameterManager(options.environment_parameters)
            if folder.resuming and options.environment_parameters:
                curriculum.restore(folder.read_status())
            curriculum.log_lessons()
            source = resources.enter_context(closing(games(options, folder.logs)))
            source.set_parameters(curriculum.samplers())
            source.start()

            # These import TensorFlow, which takes seconds. The games start up meanwhile.
            from tf_trainers.behaviors import Behaviors
            from tf_trainers.controller import TrainerController
            from tf_trainers.graph.session import warn_if_absent
            from tf_trainers.trainers.factory import TrainerFactory

            warn_if_absent(options.torch_settings.device)
            own_writers = [ConsoleWriter(rank), GaugeWriter(timers), *folder.stats_writers(), *plugin_writers(options)]
            writers = [*(resources.enter_context(closing(writer)) for writer in own_writers), *stats_writers]
            progress = resources.enter_context(Progress())
            factory = TrainerFactory(trainer_classes)
            behaviors = Behaviors(
                options, folder, source, curriculum, factory, writers, timers, progress, stop_requested
            )
            resources.callback(behaviors.finish)
            try:
                (controller_class or TrainerController)(source, behaviors, timers).start_learning(stop_requested)
            except GameStopped as reason:
                logger.info("%s %s", reason, "Exiting." if folder.inference else "Saving, then exiting.")
        results = behaviors.results()
        print_summary(timers, results)
    return results


def _read_options(config: RunOptions | dict[str, Any] | Path | str | None, flags: dict[str, Any]) -> RunOptions:
    if isinstance(config, RunOptions):
        if flags:
            raise TypeError(f"Set {', '.join(flags)} in the RunOptions, which take no flags beside them.")
        return copy.deepcopy(config)
    plain = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in flags.items()}
    with console_logging(flags.get("debug", False)):
        if isinstance(config, dict):
            return build_options(config, group_flags(plain))
        return load_options(config, group_flags(plain))
