"""A trainer config, or the curriculum or sampler file that went with an old one."""

from pathlib import Path

from tf_trainers.errors import ConfigError
from tf_trainers.inspection.facts import Facts
from tf_trainers.settings import RunOptions, Sampler, TrainerSettings, flat, load_experiment, load_options
from tf_trainers.settings.eras import side_file_kind
from tf_trainers.settings.loading import build_options
from tf_trainers.settings.parameters import ConstantSettings
from tf_trainers.settings.plain import Data, to_plain
from tf_trainers.settings.reading import read_config
from tf_trainers.settings.structure import structure


def describe_config(path: Path) -> Facts:
    data = {} if path.is_dir() else read_config(path)
    if kind := "curriculum" if path.is_dir() else side_file_kind(data):
        options = load_options(None, {f"{kind}_path": path})
        return {"kind": kind, "era": "ML-Agents 0.16 or before", "parameters": _parameters(options)}
    options = load_experiment(path, to_run=False) if "trainer_config" in data else build_options(data, {}, to_run=False)
    if sections := options.flat_config:
        era = "ML-Agents 0.16 or before (flat). Up to 0.13, max_steps counts ticks of the game"
        behaviors = {str(name): _flat_behavior(sections, name) for name in sections}
    else:
        era = "ML-Agents 0.17" if {"curriculum", "parameter_randomization"} & {*data} else "ML-Agents 0.17 or later"
        listed = {"default_settings": options.default_settings, **options.behaviors}
        behaviors = {str(name): _behavior(settings) for name, settings in listed.items() if settings}
    return {"kind": "config", "era": era, "behaviors": behaviors, "parameters": _parameters(options)}


def _behavior(settings: TrainerSettings) -> Facts:
    network, learning = settings.network_settings, settings.hyperparameters
    facts = {
        "trainer": settings.trainer_type,
        "max_steps": settings.max_steps,
        "batch_size": learning.batch_size,
        "buffer_size": learning.buffer_size,
        "learning_rate": learning.learning_rate,
        "hidden_layers": [network.hidden_units] * max(network.num_layers, 1),
        "normalize": network.normalize,
        "memory_size": network.memory.memory_size if network.memory else None,
        "reward_signals": list(settings.reward_signals),
        "self_play": True if settings.self_play else None,
        "cloning_from": settings.behavioral_cloning.demo_path if settings.behavioral_cloning else None,
    }
    return to_plain(facts)


def _flat_behavior(sections: Data, name: str) -> Facts:
    """As the last flat release reads it, which leaves every count as it is written."""
    try:
        section = flat.section_for(sections, name)
        nested = flat.convert_section(section, flat.LAST_FLAT_VERSION, agents=1, games=1, continuous=False)
        return _behavior(structure(nested, TrainerSettings)) | {"trainer": flat.trainer_of(section)}
    except ConfigError as error:
        return {"problem": str(error)}


def _parameters(options: RunOptions) -> Facts:
    """Each parameter's value in each of its lessons."""
    parameters = options.environment_parameters or {}
    return {str(name): [_value(lesson.value) for lesson in each.curriculum] for name, each in parameters.items()}


def _value(sampler: Sampler) -> str:
    return f"{sampler.value:g}" if isinstance(sampler, ConstantSettings) else str(sampler)
