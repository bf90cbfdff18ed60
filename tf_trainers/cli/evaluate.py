"""Score a run, a checkpoint or an ONNX file over a set number of episodes. Nothing is written."""

import argparse
import sys
from pathlib import Path

from tf_trainers import sandbox
from tf_trainers.cli.demo import built_in_game
from tf_trainers.cli.flags import add_flag
from tf_trainers.cli.reporting import logs_kept_apart, print_result
from tf_trainers.errors import ConfigError
from tf_trainers.settings.loading import flag_fields

_FOR_TRAINING_ONLY = ("unity_package", "slow")
_FIELDS = [
    field
    for section, field in flag_fields()
    if (section in ("env_settings", "engine_settings") and field.name not in _FOR_TRAINING_ONLY)
    or field.name == "deterministic"
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s PATH [PATH ...] [flags]"
    add = parser.add_argument
    add("paths", metavar="PATH", nargs="+", type=Path, help="A run, a behavior's folder, a checkpoint or an ONNX file.")
    add("--episodes", metavar="N", type=int, default=100, help="For each team. Default: 100.")
    add("--behavior", metavar="NAME", help="Score only this one. The others still play.")
    add("--game", type=str.lower, choices=sandbox.GAMES, help="A built-in game, in place of --env or the editor.")
    add("--config", metavar="FILE", type=Path, help="Take environment parameters from this, not from the run's own.")
    add("--json", action="store_true", help="Print JSON, with each episode's reward.")
    shared = parser.add_argument_group("as in mlagents-learn")
    for field in _FIELDS:
        add_flag(shared, field)


def run(arguments: argparse.Namespace) -> None:
    from tf_trainers.evaluation import evaluate, formats

    if arguments.episodes < 1:
        raise ConfigError(f"--episodes is {arguments.episodes}, but must be at least 1.")
    if arguments.game and arguments.env_path:
        raise ConfigError("--game and --env each name a game. Leave one out.")
    with logs_kept_apart():
        evaluation = evaluate(
            *arguments.paths,
            episodes=arguments.episodes,
            behavior=arguments.behavior,
            config=arguments.config,
            command=built_in_game(arguments.game) if arguments.game else None,
            **{field.name: getattr(arguments, field.name) for field in _FIELDS},
        )
    print_result(formats.as_data(evaluation) if arguments.json else formats.as_table(evaluation))
    if not evaluation.complete:
        sys.exit(1)
