"""The final settings of a behavior, which depend on the game that it comes from."""

import logging
from typing import TYPE_CHECKING

from tf_trainers.settings import flat
from tf_trainers.settings.behavior import SACSettings, TrainerSettings
from tf_trainers.settings.options import RunOptions
from tf_trainers.settings.places import own_key, suggestion, under
from tf_trainers.settings.plain import Data
from tf_trainers.settings.structure import structure

if TYPE_CHECKING:
    from tf_trainers.specs import ActionSpec, GameInfo

logger = logging.getLogger(__name__)


def settings_for(
    options: RunOptions, behavior_name: str, info: GameInfo, actions: ActionSpec, agents: int
) -> TrainerSettings:
    """A fresh copy, checked again since a script may have changed it. `agents` is the count in one game."""
    agents = max(agents, 1)
    version = flat.trainer_version(info.protocol)
    sections = options.flat_config or {}
    if behavior_name not in options.behaviors and behavior_name not in sections:
        _report_missing(options, behavior_name)

    with under(own_key(sections, behavior_name)):
        if options.is_flat and behavior_name not in options.behaviors:
            settings = _from_flat(options, behavior_name, info.protocol, version, actions.continuous > 0, agents)
        else:
            listed = options.behaviors.get(behavior_name) or options.default_settings or TrainerSettings()
            settings = structure(listed.as_dict() | _checkpoint_flags(options, version, agents), TrainerSettings)
    settings.network_settings.deterministic |= options.deterministic
    return settings


def _checkpoint_flags(options: RunOptions, version: flat.Release, agents: int) -> Data:
    flags = options.checkpoint_settings
    found: Data = {}
    if flags.save_freq:
        interval = flags.save_freq * flat.steps_per_tick(version, agents, options.env_settings.num_envs)
        found.update(checkpoint_interval=interval, even_checkpoints=False)
    if flags.keep_checkpoints is not None:
        found.update(keep_checkpoints=flags.keep_checkpoints)
    return found


def _report_missing(options: RunOptions, name: str) -> None:
    sections = options.flat_config or {}
    listed = [*options.behaviors, *(other for other in sections if other != "default")]
    fallback = (
        "default_settings" if options.default_settings else "the default section" if "default" in sections else ""
    )
    if fallback and not suggestion(name, listed):
        logger.info("The behavior %r is not in the config, so it trains on %s.", name, fallback)
        return
    logger.warning(
        "THE BEHAVIOR %r IS NOT IN THE CONFIG, which lists %s. It trains on %s.%s",
        name,
        ", ".join(repr(str(other)) for other in listed) or "none",
        fallback or f"built-in defaults, for {TrainerSettings().max_steps:,} steps",
        suggestion(name, listed),
    )


def _from_flat(
    options: RunOptions, name: str, protocol: str, version: flat.Release, continuous: bool, agents: int
) -> TrainerSettings:
    flags, games = options.checkpoint_settings, options.env_settings.num_envs
    section = flat.section_for(options.flat_config or {}, name)
    nested = flat.convert_section(section, version, agents, games, continuous, flags.save_freq)
    if flags.keep_checkpoints is not None:
        nested.setdefault("keep_checkpoints", flags.keep_checkpoints)
    settings = structure(nested, TrainerSettings)

    unit = "agent steps"
    if flat.counts_ticks(version):
        unit = f"ticks of {flat.steps_per_tick(version, agents, games)} agent steps each"
    decided = [f"max_steps {settings.max_steps}", f"checkpoint_interval {settings.checkpoint_interval}"]
    if memory := settings.network_settings.memory:
        decided.append(f"memory_size {memory.memory_size}")
    if isinstance(settings.hyperparameters, SACSettings):
        decided.append(f"steps_per_update {settings.hyperparameters.steps_per_update:g}")
    logger.info(
        "%s: the game speaks %s, so the flat config is read as by ML-Agents %d.%d, counting %s. That gives %s.",
        *(name, protocol, *version[:2], unit, ", ".join(decided)),
    )
    if dead := flat.dead_keys(section, version):
        logger.warning("%s: these keys have no effect, then or now: %s.", name, ", ".join(dead))
    return settings
