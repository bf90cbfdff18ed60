"""One run from start to end: claim its folder, start the games, train, and save whatever happens."""

from __future__ import annotations  # Or `inspect.signature(train)` would look up classes that load only later.

import copy
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tf_trainers.curriculum import EnvironmentParameterManager
from tf_trainers.distributed.messages import Welcome
from tf_trainers.distributed.ranks import linked, play_for_rank_0
from tf_trainers.distributed.world import join_world
from tf_trainers.games import Games, GamesFactory, GameStopped
from tf_trainers.memory import keep_heaps_small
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


def unity_games(options: RunOptions, logs: Path, command: Sequence[str] | None = None) -> Games:
    env = options.env_settings
    return UnityGames(env, options.engine_settings, env.seed, logs, command=command)


def train(
    config: RunOptions | dict[str, Any] | Path | str | None = None,
    *,
    games: GamesFactory = unity_games,
    trainer_classes: Mapping[str, type[RLTrainer]] | None = None,
    stats_writers: Sequence[StatsWriter] = (),
    folder_class: type[RunFolder] = RunFolder,
    controller_class: Callable[..., controller.TrainerController] | None = None,
    rank: int | None = None,
    **flags: Any,
) -> dict[str, BehaviorResult]:
    """Does what `mlagents-learn` does, and returns where it left each behavior.

    config: a config file of any era, its contents, or finished options.
    flags: the command's flags under their names in the YAML, such as `env_path`, `run_id` and `resume`.
    games, trainer_classes, stats_writers: another source of games, replacements for the built-in trainers
    by `trainer_type`, and more places for statistics to go.
    folder_class, controller_class: replacements for the run's folder and its loop.  rank: for the console line.
    With `distributed`, every rank calls this, and all but rank 0 use only `games` and return no results.
    """
    keep_heaps_small()
    options = _read_options(config, flags)
    options.env_settings.seed = options.env_settings.chosen_seed()
    timers = Timers()
    results: dict[str, BehaviorResult] = {}
    with console_logging(options.debug), ExitStack() as held:
        # MPI starts first, because it would replace the handlers of signals.
        world = join_world(options.env_settings.num_envs) if options.distributed else None
        stop_requested = held.enter_context(stop_requests())
        link = held.enter_context(linked(world, options.env_settings.timeout_wait)) if world else None
        if link and link.world.rank:
            play_for_rank_0(options, games, link, stop_requested)
            return results
        folder = held.enter_context(folder_class(options))
        with ExitStack() as resources:
            folder.write_configuration(options, {})
            curriculum = EnvironmentParameterManager(options.environment_parameters)
            if folder.resuming and options.environment_parameters:
                curriculum.restore(folder.read_status())
            curriculum.log_lessons()
            source = resources.enter_context(closing(games(options, folder.logs)))
            source.set_parameters(curriculum.samplers())
            source.start()
            if link:
                for other in link.others:
                    link.send(other, Welcome(options.env_settings.seed, curriculum.samplers()))

            # These import TensorFlow, which takes seconds. The games start up meanwhile.
            from tf_trainers.behaviors import Behaviors
            from tf_trainers.controller import TrainerController
            from tf_trainers.distributed.hub import Hub
            from tf_trainers.graph.devices import device_for_rank, open_device
            from tf_trainers.saving.export import load_converters
            from tf_trainers.trainers.factory import TrainerFactory

            if not folder.inference:
                load_converters()
            device = options.torch_settings.device
            if world:
                rank, device = world.rank, device_for_rank(device, world.local_rank)
            open_device(device)
            own_writers = [ConsoleWriter(rank), GaugeWriter(timers), *folder.stats_writers(), *plugin_writers(options)]
            writers = [*(resources.enter_context(closing(writer)) for writer in own_writers), *stats_writers]
            progress = resources.enter_context(Progress())
            factory = TrainerFactory(trainer_classes)
            behaviors = (partial(Hub, link=link) if link else Behaviors)(
                options, folder, source, curriculum, factory, writers, timers, progress, stop_requested, device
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
