"""Write a model that a given Unity package loads, from a run or checkpoint of any era. No game is needed."""

import argparse
from pathlib import Path

from tf_trainers.specs import Version, parse_package


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", metavar="PATH", type=Path, help="A run, a behavior's folder, a checkpoint or a frozen graph.")
    add(
        "--unity-package",
        metavar="V",
        type=_package,
        required=True,
        help="The game's com.unity.ml-agents, such as 3.0.0.",
    )
    add("--out", metavar="FILE", type=Path, required=True, help="An .onnx or .nn file, or a folder for all behaviors.")
    add("--behavior", metavar="NAME", help="Which one, if PATH holds several.")
    add(
        "--sensors",
        metavar="LIST",
        type=_sensors,
        help="How an old checkpoint's observations are split, in the order of the sensors' names: 36,1 or camera,8.",
    )


def run(arguments: argparse.Namespace) -> None:
    from tf_trainers.exporting import export

    export(arguments.path, arguments.unity_package, arguments.out.expanduser(), arguments.behavior, arguments.sensors)


def _package(text: str) -> Version:
    try:
        return parse_package(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _sensors(text: str) -> list[int | str]:
    words = text.lower().replace(",", " ").split()
    if not words or not all(word.isdecimal() or word == "camera" for word in words):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list such as 36,1 or camera,8")
    return [int(word) if word.isdecimal() else word for word in words]
