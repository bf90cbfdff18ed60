"""The flags of `mlagents-learn`, in a parser that a script can read and add its own to."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import yaml

from tf_trainers.cli.flags import make_parser
from tf_trainers.settings.loading import flag_fields
from tf_trainers.settings.plain import to_plain
from tf_trainers.settings.reading import read_config
from tf_trainers.settings.structure import read_key

_FIELDS = {field.name: field for _, field in flag_fields()}


class _Arguments(Namespace):
    """It holds only what was typed, because only that wins over the config. Other flags read as their defaults."""

    def __getattr__(self, name: str) -> Any:
        if name not in _FIELDS:
            raise AttributeError(f"The arguments have no {name!r}")
        return _FIELDS[name].default


class _Parser(ArgumentParser):
    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        arguments, rest = super().parse_known_args(args, namespace or _Arguments())
        given = vars(arguments)
        given |= {name: read_key(given, name, _FIELDS[name].type) for name in given.keys() & _FIELDS.keys()}
        return arguments, rest


_learn = make_parser()
parser = _Parser(_learn.prog, _learn.usage, _learn.description, parents=[_learn], add_help=False)


def trainer_flags(arguments: Namespace) -> Namespace:
    """Without the flags that the script has added."""
    known = {action.dest for action in _learn._actions}
    return Namespace(**{name: value for name, value in vars(arguments).items() if name in known})


def load_config(config_path: str | Path) -> dict[str, Any]:
    """YAML gets PyYAML's own types. The trainer's reader leaves `0.90` and `no` as text, for a setting to interpret."""
    path = Path(config_path)
    checked = read_config(path)
    return to_plain(checked) if path.suffix.lower() == ".json" else yaml.safe_load(path.read_bytes())
