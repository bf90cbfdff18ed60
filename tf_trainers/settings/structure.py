"""From data in the current nested form to settings objects, with mistakes named by their place."""

import os
from collections.abc import Iterable
from enum import StrEnum
from typing import Any, get_args, get_origin

import attrs
import cattrs

from tf_trainers.errors import ConfigError
from tf_trainers.settings.behavior import (
    SIGNAL_WIDTH,
    BehavioralCloningSettings,
    IntrinsicSettings,
    MemorySettings,
    NetworkSettings,
    PPOSettings,
    RewardSignalSettings,
    RewardSignalType,
    SACSettings,
    SelfPlaySettings,
    TrainerSettings,
    TrainerType,
)
from tf_trainers.settings.options import RunOptions
from tf_trainers.settings.parameters import (
    CompletionCriteriaSettings,
    ConstantSettings,
    EnvironmentParameterSettings,
    Lesson,
    Sampler,
)
from tf_trainers.settings.places import own_key, suggestion, under, warn_at
from tf_trainers.settings.plain import Data
from tf_trainers.settings.values import as_bool, as_choice, as_float, as_int, as_list, as_parameter, as_section, as_text

# The original skipped unknown keys in these sections, so files that work have some.
_LENIENT = (NetworkSettings, MemorySettings, SelfPlaySettings, BehavioralCloningSettings, CompletionCriteriaSettings)
_PATHS = ("demo_path", "init_path", "env_path", "results_dir", "initialize_from")
_HOMES = {
    "at the top level": RunOptions,
    "directly under the behavior": TrainerSettings,
    "under hyperparameters, with trainer_type ppo or poca": PPOSettings,
    "under hyperparameters, with trainer_type sac": SACSettings,
    "under network_settings": NetworkSettings,
    "under network_settings.memory": MemorySettings,
    "under reward_signals.extrinsic": RewardSignalSettings,
}
# The original's, and ours. A configuration.yaml lists them, as do a script's settings, whatever it changed beside them.
_DEFAULT_SIGNAL_NETWORKS = [NetworkSettings(), *(NetworkSettings(each, SIGNAL_WIDTH) for each in (False, True))]
_SIGNAL_SIZES = ("encoding_size", "network_settings")
_SCALARS: dict[type, Any] = {bool: as_bool, int: as_int, float: as_float, str: as_text}
_SAMPLERS = {kind.sampler_type: kind for kind in get_args(Sampler)}


def structure[T](value: object, kind: type[T]) -> T:
    return _converter.structure(value, kind)


def read_key(section: Data, name: str, kind: Any, default: Any = None) -> Any:
    """One value of a section as `kind`, or `default` if the key is absent."""
    with under(own_key(section, name)):
        return _read(own_key(section, name), section[name], kind) if name in section else default


def _read(key: str, item: Any, kind: Any) -> Any:
    value = structure(item, kind)
    if type(value) is int and (as_float(item) % 1 or str(item).endswith(".000")):
        warn_at(key, f"{key} is {item}, which is read as {value}. Write a whole number, without a point.")
    return value


def _unknown(key: str, known: Iterable[str]) -> str:
    if key.isdecimal():  # As in {gamma: 0,99}.
        return " If it is the end of a number, write that number without a comma."
    homes = [home for home, cls in _HOMES.items() if key in attrs.fields_dict(cls)]
    return f" It belongs {homes[0]}." if homes else suggestion(key, known) or f" The keys here are {', '.join(known)}."


def _settings[T](value: object, cls: type[T], **ready: Any) -> T:
    """`ready` holds the fields that the caller has structured itself."""
    if isinstance(value, cls):
        return value
    fields = attrs.fields_dict(cls)  # type: ignore[arg-type]
    found = {}
    for key, item in as_section(value).items():
        if key in ready:
            continue
        if key not in fields and cls in _LENIENT:
            warn_at(key, f"{key} is not a setting of its section, and has NO EFFECT.{_unknown(str(key), fields)}")
            continue
        with under(key):
            if key not in fields:
                raise ConfigError(f"{key} is not a setting of this section.{_unknown(str(key), fields)}")
            found[str(key)] = _field(key, item, fields[key])
    found |= ready
    for name, field in fields.items():
        if field.default is attrs.NOTHING and name not in found:
            raise ConfigError(f"{name} is missing. Add it.")
    return cls(**found)


def _field(key: str, item: object, field: attrs.Attribute[Any]) -> Any:
    value = _read(key, item, field.type)
    if key in _PATHS and value:
        value = os.path.expanduser(value.replace("\\", "/"))  # Every system takes forward slashes.
    if field.validator:
        field.validator(None, field, value)
    return value


def _named(value: object, kind: Any) -> Data:
    entries = as_section(value)
    return {str(name): read_key({name: item}, name, get_args(kind)[1]) for name, item in entries.items()}


def _trainer(value: object, _kind: object) -> TrainerSettings:
    if isinstance(value, TrainerSettings):
        return value
    section = as_section(value)
    section.pop("framework", None)
    trainer_type = read_key(section, "trainer_type", TrainerType, TrainerSettings().trainer_type)
    kind = trainer_type.to_settings()
    hyperparameters = read_key(section, "hyperparameters", kind, kind())
    if hyperparameters.buffer_size < hyperparameters.batch_size:
        warn_at(
            own_key(as_section(section["hyperparameters"]), "buffer_size"),
            f"buffer_size ({hyperparameters.buffer_size}) is less than one batch, so nothing would be learned. "
            f"Using batch_size ({hyperparameters.batch_size}) for both.",
        )
        hyperparameters.buffer_size = hyperparameters.batch_size
    network = read_key(section, "network_settings", NetworkSettings, NetworkSettings())
    with under(own_key(section, "reward_signals")):
        signals = _signals(as_section(section.get("reward_signals")) or {"extrinsic": None}, network.normalize)
    ready = {"hyperparameters": hyperparameters, "network_settings": network, "reward_signals": signals}
    return _settings(section, TrainerSettings, **ready)


def _signals(section: Data, normalize: bool) -> dict[RewardSignalType, RewardSignalSettings]:
    signals = {}
    for name, value in section.items():
        with under(name):
            kind = as_choice(name, RewardSignalType)
            # From 0.25 the original writes `encoding_size: null` for one that was not given.
            given = {k: v for k, v in as_section(value).items() if v is not None or k not in _SIGNAL_SIZES}
            signal = signals[kind] = _settings(given, kind.to_settings())
            if "network_settings" not in given:
                signal.network_settings.normalize = normalize
            elif isinstance(signal, IntrinsicSettings):
                if "encoding_size" in given and signal.encoding_size != signal.network_settings.hidden_units:
                    problem = "encoding_size has NO EFFECT beside network_settings. Give it there, as hidden_units."
                    warn_at(own_key(given, "encoding_size"), problem)
                signal.encoding_size = signal.network_settings.hidden_units
            elif signal.network_settings not in _DEFAULT_SIGNAL_NETWORKS:
                problem = "network_settings has NO EFFECT under extrinsic. Move it directly under the behavior."
                warn_at(own_key(given, "network_settings"), problem)
    return signals


def _sampler(value: object, _kind: object) -> Sampler:
    if isinstance(value, Sampler):
        return value
    if not isinstance(value, dict):
        return ConstantSettings(value=as_parameter(value))
    if "sampler_type" not in value or "sampler_parameters" not in value:
        raise ConfigError("expected a number, a curriculum, or both sampler_type and sampler_parameters.")
    # Both multirangeuniform and multirange_uniform are in use.
    name = read_key(value, "sampler_type", str).strip().lower().replace("_", "")
    if name not in _SAMPLERS:
        with under(own_key(value, "sampler_type")):
            raise ConfigError(f"expected one of {', '.join(_SAMPLERS)}, but found {value['sampler_type']!r}.")
    return read_key(value, "sampler_parameters", _SAMPLERS[name])


def _lesson(value: object, _kind: object) -> Lesson:
    if isinstance(value, dict) and len(value) == 1 and str(*value).startswith("Lesson"):
        (value,) = value.values()  # The original's converter wrapped each lesson in its name.
    return _settings(value, Lesson)


def _parameters(value: object, _kind: object) -> dict[str, EnvironmentParameterSettings]:
    parameters = {}
    for name, item in as_section(value).items():
        with under(name):
            if isinstance(item, EnvironmentParameterSettings) or (isinstance(item, dict) and "curriculum" in item):
                parameters[str(name)] = _settings(item, EnvironmentParameterSettings)
            else:
                parameters[str(name)] = EnvironmentParameterSettings([Lesson(_sampler(item, None), str(name))])
    return parameters


def _make_converter() -> cattrs.Converter:
    converter = cattrs.Converter(detailed_validation=False)
    for kind in _SCALARS:
        converter.register_structure_hook(kind, lambda value, kind: _SCALARS[kind](value))
    converter.register_structure_hook(StrEnum, as_choice)
    hooks: list[tuple[Any, Any]] = [  # A later hook wins over an earlier one.
        (attrs.has, _settings),
        (lambda kind: get_origin(kind) is list, lambda v, kind: [structure(i, *get_args(kind)) for i in as_list(v)]),
        (lambda kind: get_origin(kind) is dict, _named),
        (lambda kind: kind == Data, lambda value, _kind: as_section(value)),
        (lambda kind: kind == dict[str, EnvironmentParameterSettings], _parameters),
        (lambda kind: kind == Sampler, _sampler),
        (lambda kind: kind is Lesson, _lesson),
        (lambda kind: kind is TrainerSettings, _trainer),
    ]
    for applies, hook in hooks:
        converter.register_structure_hook_func(applies, hook)
    return converter


_converter = _make_converter()
