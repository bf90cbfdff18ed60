"""The tf-trainers command. Each subcommand is a module with `add_arguments` and `run`, and imports little up front."""

import argparse
from collections.abc import Sequence

from tf_trainers import __version__
from tf_trainers.cli import demo, doctor, evaluate, export, inspect
from tf_trainers.cli.reporting import errors_reported

_COMMANDS = [demo, export, evaluate, inspect, doctor]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        suggest_on_error=True, prog="tf-trainers", description="Tools around training. To train, use mlagents-learn."
    )
    parser.add_argument("--version", action="version", version=f"tf-trainers {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in _COMMANDS:
        command = commands.add_parser(
            module.__name__.rpartition(".")[2], help=module.__doc__, description=module.__doc__
        )
        module.add_arguments(command)
        command.add_argument("--debug", action="store_true", help="Log more, and show tracebacks.")
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    with errors_reported():
        arguments.run(arguments)


if __name__ == "__main__":
    main()
