"""`mlagents-learn` for scripts, which may replace the factories, controller and environment classes here.

A run writes its own records. The `write_` functions are only for scripts to call.
"""

import copy
import inspect
import json
from annotationlib import Format
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import yaml

from mlagents.trainers import cli_utils
from mlagents.trainers.environment_parameter_manager import EnvironmentParameterManager
from mlagents.trainers.exception import UnityTrainerException
from mlagents.trainers.moved import other_names
from mlagents.trainers.settings import RunOptions
from mlagents.trainers.subprocess_env_manager import EnvFactory, SubprocessEnvManager
from mlagents.trainers.trainer.trainer_factory import TrainerFactory
from mlagents.trainers.trainer_controller import TrainerController, for_this_rank, trainer_exceptions
from mlagents.trainers.training_status import GlobalTrainingStatus
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.logging_util import get_logger
from mlagents_envs.timers import get_timer_tree
from tf_trainers import __version__
from tf_trainers.cli.learn import run_all, set_apart
from tf_trainers.cli.reporting import errors_reported
from tf_trainers.file_names import CONFIGURATION, STATUS, TIMERS
from tf_trainers.files import write_file
from tf_trainers.results import RunFolder
from tf_trainers.settings.loading import FIRST_PORT

logger = get_logger(__name__)

TRAINING_STATUS_FILE_NAME = STATUS
CommandLineOptions = RunOptions

__getattr__ = other_names(
    __name__, dict.fromkeys(("StatsReporter", "TensorboardWriter", "ConsoleWriter"), "mlagents.trainers.stats")
)


def main() -> None:
    with errors_reported() as reporting:
        options = parse_command_line()
        reporting.debug |= options.debug
        run_cli(options)


def parse_command_line(argv: Sequence[str] | None = None) -> RunOptions:
    return RunOptions.from_argparse(cli_utils.parser.parse_args(argv))


def run_cli(options: RunOptions) -> None:
    if options.num_runs > 1:
        run_all(options)
    else:
        run_training(options.env_settings.chosen_seed(), options)


def run_training(run_seed: int, options: Any, num_areas: Any = None, process_queue: Any = None) -> None:
    """Also takes `(sub_id, run_seed, options, process_queue)`, as from 0.10 to 0.13."""
    sub_id = None
    if isinstance(options, int):
        sub_id, run_seed, options, num_areas = run_seed, options, num_areas, None
    if isinstance(options, dict):
        raise UnityTrainerException("run_training takes no docopt dictionary. Give it parse_command_line(argv).")
    options = copy.deepcopy(options)
    start, env = options.checkpoint_settings, options.env_settings
    env.seed, env.num_areas = run_seed, num_areas or env.num_areas
    scripts_games = (create_environment_factory, UnityEnvironment, SubprocessEnvManager) != _OWN_GAMES
    if sub_id is not None and (sub_id or options.num_runs > 1):
        if scripts_games and env.env_path:  # They do not look for free ports.
            env.base_port = env.base_port or FIRST_PORT
        set_apart(options, sub_id)
    lessons, folder = EnvironmentParameterManager(options.environment_parameters, run_seed), str(start.write_path)
    factory = TrainerFactory(options.behaviors, folder, not start.inference, start.resume, run_seed, lessons)
    controller = TrainerController(factory, folder, start.run_id, lessons, not start.inference, run_seed)
    controller.run_options = options
    with trainer_exceptions(), ExitStack() as resources:
        manager = None
        if scripts_games:
            run_folder = RunFolder(for_this_rank(options))
            if not options.distributed:  # With MPI only rank 0 may claim it, and MPI has yet to start.
                # An earlier run is refused or moved aside before the games open their logs in it.
                controller.claimed_folder = resources.enter_context(run_folder)
            manager = resources.enter_context(closing(_open_scripts_games(options, run_folder.logs.absolute())))
        if process_queue is not None:
            process_queue.put(True)  # The script waits for this before it starts its next run.
        controller.start_learning(manager)


def _open_scripts_games(options: RunOptions, logs: Path) -> SubprocessEnvManager:
    env, engine = options.env_settings, options.engine_settings
    logs.mkdir(parents=True, exist_ok=True)
    # Releases after 0.23 added these. A script's replacement may not know them, so it gets only those that were set.
    later = {
        "timeout_wait": env.timeout_wait,
        "num_areas": env.num_areas,
        "no_graphics_monitor": engine.no_graphics_monitor,
    }
    changed = {name: value for name, value in later.items() if value != getattr(RunOptions(), name)}
    arguments = env.env_path, engine.no_graphics, env.seed, env.base_port, env.env_args, str(logs)
    make = create_environment_factory(*arguments, **_accepted_by(create_environment_factory, changed))
    return SubprocessEnvManager(make, engine, env.num_envs)


def _accepted_by(function: Callable[..., Any], settings: dict[str, Any]) -> dict[str, Any]:
    """Those that it takes as keywords. Each of the others gets a warning."""
    accepted = {}
    for name, value in settings.items():
        try:
            inspect.signature(function, annotation_format=Format.STRING).bind_partial(**{name: value})
            accepted[name] = value
        except TypeError:
            logger.warning("%s has no effect, because the script's replacement does not take it as a keyword.", name)
    return accepted


def create_environment_factory(
    env_path: str | None,
    no_graphics: bool,
    seed: int,
    start_port: int | None,
    env_args: Sequence[str] | None,
    log_folder: str,
    **later_settings: Any,
) -> EnvFactory:
    accepted = _accepted_by(UnityEnvironment, later_settings)
    return lambda worker_id, side_channels: UnityEnvironment(
        file_name=env_path,
        worker_id=worker_id,
        base_port=start_port,
        seed=seed + worker_id,
        no_graphics=no_graphics,
        additional_args=env_args,
        side_channels=side_channels,
        log_folder=log_folder,
        **accepted,
    )


def get_version_string() -> str:
    return f"tf-trainers {__version__}"


def write_run_options(output_dir: str, run_options: RunOptions) -> None:
    write_file(Path(output_dir, CONFIGURATION), yaml.safe_dump(run_options.as_dict(), sort_keys=False))


def write_timing_tree(output_dir: str) -> None:
    write_file(Path(output_dir, TIMERS), json.dumps(get_timer_tree(), indent=4))


def write_training_status(output_dir: str) -> None:
    GlobalTrainingStatus.save_state(str(Path(output_dir, TRAINING_STATUS_FILE_NAME)))


# While a script has replaced none of these, the trainer drives the games itself, which is faster.
_OWN_GAMES = (create_environment_factory, UnityEnvironment, SubprocessEnvManager)

if __name__ == "__main__":
    main()
