"""The flags of mlagents-learn, of every era. Most are made from the fields of the settings."""

import argparse
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

import attrs

from tf_trainers import __version__
from tf_trainers.settings import RunOptions
from tf_trainers.settings.loading import FIRST_PORT, flag_fields

_GROUPS = {
    "checkpoint_settings": "the run",
    "env_settings": "the games",
    "engine_settings": "the Unity engine",
    "torch_settings": "the device",
    None: "other",
}
_OLD = ("load_model", "train_model", "save_freq", "keep_checkpoints", "slow", "num_runs", "docker_target_name")


def parse_command_line(argv: Sequence[str] | None = None) -> RunOptions:
    return RunOptions.from_argparse(make_parser().parse_args(argv))


def make_parser() -> argparse.ArgumentParser:
    """Its namespace holds only what was typed, as text: flags and YAML are then read by the same rules."""
    parser = argparse.ArgumentParser(
        prog="mlagents-learn",
        usage="%(prog)s [CONFIG] [flags]",
        description="Train the behaviors of a Unity game. A flag wins over the same setting in the config.",
        argument_default=argparse.SUPPRESS,
    )
    parser.add_argument("trainer_config_path", nargs="?", default=None, metavar="CONFIG", help="A config of any era.")
    parser.add_argument("--version", action="version", version=f"tf-trainers {__version__}")
    groups = {section: parser.add_argument_group(title) for section, title in _GROUPS.items()}
    old = parser.add_argument_group("from older versions")
    for section, field in flag_fields():
        add_flag(old if field.name in _OLD else groups[section], field)

    groups["torch_settings"].add_argument("--cpu", action="store_true", help="Same as --torch-device cpu.")
    for name, meaning in {
        "curriculum": "A folder of <Brain>.json files, or one curriculum file.",
        "sampler": "A file of samplers for environment parameters.",
    }.items():
        old.add_argument(f"--{name}", dest=f"{name}_path", type=_text_or_none, metavar="PATH", help=meaning)
    old.add_argument("--lesson", metavar="N", help="The lesson that every curriculum starts at, from 0.")
    old.add_argument("--worker-id", metavar="N", help=f"Same as --base-port {FIRST_PORT}+N.")
    for name in ("--torch", "--tensorflow", "--multi-gpu"):
        old.add_argument(name, action="store_true", help="Accepted. Training runs on TensorFlow, on one device.")
    return parser


def add_flag(group: argparse._ArgumentGroup, field: attrs.Attribute[Any]) -> None:
    name = field.metadata["flag"] or "--" + field.name.replace("_", "-")
    group.add_argument(name, dest=field.name, **_describe(field))


def _describe(field: attrs.Attribute[Any]) -> dict[str, Any]:
    """The arguments of `add_argument` for a field."""
    meaning, default = field.metadata["help"], field.default
    if default is False:
        return {"action": "store_true", "help": meaning}
    if default is True:
        return {"action": argparse.BooleanOptionalAction, "help": f"{meaning} On by default."}
    if field.type == list[str] | None:
        return {"nargs": argparse.REMAINDER, "help": meaning}
    described: dict[str, Any] = {"help": meaning if default is None else f"{meaning} Default: {default}."}
    if isinstance(default, StrEnum):
        return described | {"metavar": "|".join(type(default))}
    if field.type in (int, float, int | None):
        return described | {"metavar": "N"}
    reader = _text_or_none if default is None else str
    return described | {"metavar": field.name.rpartition("_")[2].upper(), "type": reader}


def _text_or_none(text: str) -> str | None:
    """Scripts from the years of docopt pass `--env=None` to mean no value."""
    return None if text == "None" else text
