"""The settings classes are the trainer's own, with the few members that only scripts used."""

from argparse import Namespace
from collections.abc import Callable, Mapping
from enum import StrEnum
from functools import partial
from typing import Any

import attrs
import cattrs

from mlagents.trainers.cli_utils import trainer_flags
from tf_trainers import settings as core
from tf_trainers.errors import ConfigError
from tf_trainers.settings import *  # noqa: F403
from tf_trainers.settings import EnvironmentParameterSettings, RewardSignalSettings, Sampler, TrainerSettings
from tf_trainers.settings.loading import build_options, flag_fields, group_flags
from tf_trainers.settings.structure import structure

POCASettings = core.PPOSettings
_SECTIONS = {field.name: section for section, field in flag_fields() if section}


class FrameworkType(StrEnum):
    TENSORFLOW = "tensorflow"
    PYTORCH = "pytorch"


class SerializationSettings:
    """Accepted, with no effect: the game's Unity package decides which model files are written."""

    convert_to_barracuda = True
    convert_to_onnx = True
    onnx_opset = 9


class InvalidSettings(ConfigError, ValueError, TypeError):
    """The original raised one or another of these, depending on the mistake."""


class EnvironmentSettings(core.EnvironmentSettings):  # type: ignore[no-redef]
    __slots__ = ()

    def __init__(self, *args: Any, **fields: Any) -> None:
        super().__init__(*args, **fields)
        if self.num_envs > 1 and not self.env_path:
            raise InvalidSettings(f"num_envs is {self.num_envs}, but the Unity editor is one game. Set env_path.")


class RunOptions(core.RunOptions):  # type: ignore[no-redef]
    """Also the flat named tuple of 0.14 to 0.16, whose fields are `trainer_config` and the flags."""

    __slots__ = ()

    def __init__(self, *args: Any, **fields: Any) -> None:
        if "trainer_config" in fields:
            fields = attrs.asdict(build_options(fields.pop("trainer_config"), group_flags(fields)), recurse=False)
        super().__init__(*args, **fields)

    @staticmethod
    def from_dict(options_dict: dict[str, Any]) -> RunOptions:
        options = RunOptions(**attrs.asdict(core.RunOptions.from_dict(options_dict), recurse=False))
        # Loading drops it from a config that resumes, but the script may yet turn that off.
        start, written = options.checkpoint_settings, options_dict.get("checkpoint_settings")
        if start.resume and isinstance(written, dict):
            start.initialize_from = written.get("initialize_from")
        return options

    @staticmethod
    def from_argparse(args: Namespace) -> RunOptions:
        return RunOptions(**attrs.asdict(core.RunOptions.from_argparse(trainer_flags(args)), recurse=False))

    @property
    def trainer_config(self) -> dict[str, Any]:
        return self.flat_config or self.behaviors

    def __getattr__(self, name: str) -> Any:
        if name not in _SECTIONS:
            raise AttributeError(f"RunOptions has no attribute {name!r}")
        return getattr(getattr(self, _SECTIONS[name]), name)

    def _asdict(self) -> dict[str, Any]:
        flags = {field.name: getattr(self, field.name) for _, field in flag_fields()}
        return {"trainer_config": self.trainer_config, **flags}

    def _replace(self, **changes: Any) -> RunOptions:
        if "trainer_config" in changes:
            read = build_options(changes.pop("trainer_config"), {})
            changes |= {"flat_config": read.flat_config, "behaviors": read.behaviors}
        if changes.get("load_model"):
            changes["resume"] = True
        fields = attrs.asdict(self, recurse=False)
        for name, value in changes.items():
            if section := _SECTIONS.get(name):
                fields[section] = attrs.evolve(fields[section], **{name: value})
            else:
                fields[name] = value
        return RunOptions(**fields)


def strict_to_cls[T](d: Mapping[str, Any], t: type[T]) -> T:
    try:
        return structure(d, t)
    except ConfigError as error:
        raise InvalidSettings(str(error)) from None


def deep_update_dict(d: dict[str, Any], update_d: Mapping[str, Any]) -> None:
    for key, value in update_d.items():
        if isinstance(value, Mapping) and isinstance(d.get(key), dict):
            deep_update_dict(d[key], value)
        else:
            d[key] = value


def _reward_signals(section: Any) -> Any:
    return strict_to_cls({"reward_signals": section}, TrainerSettings).reward_signals


def _add_structure(settings: type, read: Callable[[Any], Any]) -> None:
    settings.structure = staticmethod(lambda d, t=None: read(d))  # type: ignore[attr-defined]


_add_structure(TrainerSettings, partial(strict_to_cls, t=TrainerSettings))
_add_structure(RewardSignalSettings, _reward_signals)
_add_structure(EnvironmentParameterSettings, partial(strict_to_cls, t=dict[str, EnvironmentParameterSettings]))
_add_structure(core.ParameterRandomizationSettings, partial(strict_to_cls, t=Sampler))  # type: ignore[arg-type]
cattrs.register_structure_hook(TrainerSettings, strict_to_cls)
cattrs.register_structure_hook(RunOptions, lambda data, _: RunOptions.from_dict(data))
