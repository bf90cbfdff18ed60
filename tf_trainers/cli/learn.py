"""mlagents-learn and mlagents-run-experiment."""

import argparse
import multiprocessing
import sys
from collections.abc import Sequence

from tf_trainers.cli.flags import parse_command_line
from tf_trainers.cli.reporting import errors_reported
from tf_trainers.errors import UserError
from tf_trainers.settings import EnvironmentSettings, RunOptions, load_experiment
from tf_trainers.stopping import stop_requests


def main(argv: Sequence[str] | None = None) -> None:
    with errors_reported() as reporting:
        try:
            options = parse_command_line(argv)
        except UserError, OSError:
            if "--distributed" not in (sys.argv if argv is None else argv):
                raise
            from tf_trainers.distributed.ranks import linked
            from tf_trainers.distributed.world import join_world

            # The others may be waiting for this rank, as when only its machine lacks the config.
            with linked(join_world(games=0), EnvironmentSettings().timeout_wait):
                raise
        else:
            reporting.debug |= options.debug
            run_all(options)


def run_experiment(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Train from one file that holds both the config and the flags.")
    parser.add_argument("experiment_config_path", metavar="FILE", help="such as a run's configuration.yaml")
    parser.add_argument("--debug", action="store_true", help="Show tracebacks.")
    with errors_reported() as reporting:
        options = load_experiment(parser.parse_args(argv).experiment_config_path)
        reporting.debug |= options.debug
        run_all(options)


def run_all(options: RunOptions) -> None:
    from tf_trainers.run import train  # Not needed for --help, or to refuse a config.

    if options.num_runs == 1:
        train(options)
        return
    spawn = multiprocessing.get_context("spawn")
    runs = [spawn.Process(target=_run_one, args=(options, index)) for index in range(options.num_runs)]
    with stop_requests() as stop_requested:
        for run in runs:
            run.start()
        while (living := [run for run in runs if run.is_alive()]) and not stop_requested():
            living[0].join(0.2)
        for run in living:
            if sys.platform != "win32":  # There it would kill, and the console has sent Ctrl+C to every run anyway.
                run.terminate()
        for run in living:
            run.join()
    if failed := [str(index) for index, run in enumerate(runs) if run.exitcode]:
        sys.exit(f"[ERROR] Of the {len(runs)} runs, these failed: {', '.join(failed)}.")


def set_apart(options: RunOptions, index: int) -> None:
    """Gives one of several runs its own run id and ports."""
    options.checkpoint_settings.run_id += f"-{index}"
    env = options.env_settings
    if env.base_port:
        env.base_port += index * env.num_envs


def _run_one(options: RunOptions, index: int) -> None:
    from tf_trainers.run import train

    set_apart(options, index)
    env = options.env_settings
    if env.seed != -1:
        env.seed = (env.seed + index * env.num_envs) % 2**31
    with errors_reported() as reporting:
        reporting.debug |= options.debug
        train(options)


if __name__ == "__main__":
    main()
