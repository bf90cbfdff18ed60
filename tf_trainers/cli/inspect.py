"""Describe a run, checkpoint, model, demonstration or config, and say which Unity packages load a model."""

import argparse
from pathlib import Path

from tf_trainers.cli.reporting import logs_kept_apart, print_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", type=Path, help="A file or folder of any era.")
    parser.add_argument("--behavior", metavar="NAME", help="Only this one of a run's behaviors.")
    parser.add_argument("--json", action="store_true", help="Print JSON, with every point of the curves.")


def run(arguments: argparse.Namespace) -> None:
    from tf_trainers.inspection import inspect
    from tf_trainers.inspection.facts import as_text

    with logs_kept_apart():
        facts = inspect(arguments.path, arguments.behavior)
    print_result(facts if arguments.json else as_text(facts))
