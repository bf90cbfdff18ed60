"""Telling which era's form a config has, and rewriting it as the data of `RunOptions`."""

import logging

import attrs

from tf_trainers.errors import ConfigError
from tf_trainers.settings import flat
from tf_trainers.settings.behavior import TrainerSettings
from tf_trainers.settings.layers import over_defaults, overlay
from tf_trainers.settings.old_parameters import convert_curricula, convert_samplers, is_one_curriculum
from tf_trainers.settings.options import RunOptions
from tf_trainers.settings.places import Key, own_key, under, warn_at
from tf_trainers.settings.plain import Data
from tf_trainers.settings.structure import read_key, structure

logger = logging.getLogger(__name__)

TOP_LEVEL_KEYS = (*attrs.fields_dict(RunOptions), "curriculum", "parameter_randomization")
_TRIAL_VERSION = (0, 15, 0)  # Stands in for the game's, to check a flat file before one connects.


def is_flat(config: Data) -> bool:
    """Told by what a flat file has, so that a nested one with a mistyped heading is an error and not a brain."""
    sections = {name: value for name, value in config.items() if isinstance(value, dict)}
    if any(name in TOP_LEVEL_KEYS for name in sections):
        return False
    has_flat_default = "default" in sections and "hyperparameters" not in sections["default"]
    return has_flat_default or any("trainer" in section for section in sections.values())


def to_current_form(config: Data) -> Data:
    if is_flat(config):
        _check_flat(config)
        return {"flat_config": config}
    _refuse_side_file(config)
    # A top-level key may exist only to define an anchor.
    data = {k: v for k, v in config.items() if k in TOP_LEVEL_KEYS or not (isinstance(k, Key) and k.holds_anchor)}
    curricula = read_key(data, "curriculum", Data, {})
    samplers = read_key(data, "parameter_randomization", Data, {})
    data = {key: value for key, value in data.items() if key not in ("curriculum", "parameter_randomization")}

    defaults = read_key(data, "default_settings", TrainerSettings | None)
    behaviors = read_key(data, "behaviors", Data, {})
    with under(own_key(data, "behaviors")):
        for name, value in behaviors.items():
            if isinstance(value, TrainerSettings):
                continue
            section = read_key({name: value}, name, Data)
            with under(name):
                if "trainer" in section and "hyperparameters" not in section:
                    if "curriculum" in section:
                        curricula[name] = section.pop("curriculum")
                    section = _from_flat_keys(section)
                if defaults:
                    written = data["default_settings"]
                    section = over_defaults(
                        section, written if isinstance(written, dict) else defaults.as_dict(), defaults
                    )
            behaviors[name] = section
    data["behaviors"] = behaviors
    return with_old_parameters(data, curricula, samplers)


def with_old_parameters(data: Data, curricula: Data, samplers: Data) -> Data:
    """A curriculum wins over a sampler of the same parameter, as it did."""
    sampled, interval = convert_samplers(samplers)
    if parameters := sampled | convert_curricula(curricula):
        data = data | {"environment_parameters": read_key(data, "environment_parameters", Data, {}) | parameters}
    return overlay({"env_settings": {"resampling_interval": interval}}, data) if interval is not None else data


def _from_flat_keys(section: Data) -> Data:
    """Snapshots between 0.16 and 0.17 had flat keys under `behaviors`. Nothing in them depends on the game."""
    for key in flat.dead_keys(section, flat.LAST_FLAT_VERSION):
        warn_at(key, f"{key} has NO EFFECT beside `trainer`, which marks the older, flat keys.")
    nested = flat.convert_section(section, flat.LAST_FLAT_VERSION, agents=1, games=1, continuous=False)
    del nested["checkpoint_interval"]
    return nested


def side_file_kind(config: Data) -> str | None:
    """The flag that took this file, if it is no trainer config."""
    curricula = (v for k, v in config.items() if isinstance(v, dict) and k not in TOP_LEVEL_KEYS)
    if is_one_curriculum(config) or any(map(is_one_curriculum, curricula)):
        return "curriculum"
    return "sampler" if "resampling-interval" in config else None


def _refuse_side_file(config: Data) -> None:
    if not (kind := side_file_kind(config)):
        return
    place = getattr(next(iter(config)), "origin", "The config")
    raise ConfigError(f"{place}: this is a {kind} file. Name the trainer's config first, and this one after --{kind}.")


def _check_flat(sections: Data) -> None:
    """Finds mistakes before a game starts. Stock files list many brains, so one bad section stops only its own."""
    names = [name for name in sections if name != "default"] or list(sections)
    mistakes = []
    for name in names:
        try:
            section = flat.section_for(sections, name)
            with under(name):
                if flat.trainer_of(section) not in flat.LIVE_TEACHER_TRAINERS:
                    structure(flat.convert_section(section, _TRIAL_VERSION, 1, 1, False), TrainerSettings)
        except ConfigError as error:
            mistakes.append(error)
    if len(mistakes) == len(names):
        raise mistakes[0]
    for mistake in mistakes:
        logger.warning("%s This behavior will be refused if it connects.", mistake)
