"""Train a built-in game over Unity's own protocol, with no Unity installed."""

import argparse
from functools import partial

from tf_trainers import sandbox
from tf_trainers.stats import ConsoleWriter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--game", default="balance", type=str.lower, choices=sandbox.GAMES, help="Default: balance.")
    parser.add_argument("--run-id", help="Default: demo-GAME. An earlier run of that name is kept aside.")
    parser.add_argument("--results-dir", help="The folder that holds all runs. Default: results.")
    parser.add_argument("--seed", type=int, default=1, help="Default: 1.")


def run(arguments: argparse.Namespace) -> None:
    from tf_trainers.run import train, unity_games

    # A first run is about the rising reward. Its settings are in its configuration.yaml.
    ConsoleWriter.settings_logger().disabled = not arguments.debug
    try:
        train(
            sandbox.config_path(arguments.game),
            games=partial(unity_games, command=built_in_game(arguments.game)),
            run_id=arguments.run_id or f"demo-{arguments.game}",
            results_dir=arguments.results_dir,
            seed=arguments.seed,
            force=True,
            debug=arguments.debug,
        )
    finally:
        ConsoleWriter.settings_logger().disabled = False


def built_in_game(name: str) -> list[str]:
    """The command that starts it, as a game of a current Unity package."""
    return sandbox.command("--game", name, "--protocol", "1.5.0", "--package", "3.0.0")
