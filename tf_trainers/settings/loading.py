"""A config file and the flags, together as `RunOptions`. A typed flag wins over the file, and that over a default."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import attrs

from tf_trainers.errors import ConfigError
from tf_trainers.settings.behavior import TrainerSettings
from tf_trainers.settings.eras import TOP_LEVEL_KEYS, is_flat, to_current_form, with_old_parameters
from tf_trainers.settings.layers import overlay
from tf_trainers.settings.old_parameters import read_curricula
from tf_trainers.settings.options import CheckpointSettings, RunOptions
from tf_trainers.settings.parameters import MeasureType
from tf_trainers.settings.places import own_key, suggestion, under, warn_at
from tf_trainers.settings.plain import Data
from tf_trainers.settings.reading import read_config
from tf_trainers.settings.structure import read_key, structure

logger = logging.getLogger(__name__)

FIRST_PORT = 5005  # Of games launched by the original.
_WATCHING = {"time_scale": 1.0, "width": 1280, "height": 720, "target_frame_rate": 60}
# Flags that are no setting themselves, but change others.
_INDIRECT = {"cpu": bool, "worker_id": int, "lesson": int, "torch": bool, "tensorflow": bool, "multi_gpu": bool}


def flag_fields() -> Iterator[tuple[str | None, attrs.Attribute[Any]]]:
    """Each field that has a flag, after the name of its section; None is the top level."""
    for field in attrs.fields(RunOptions):
        if "help" in field.metadata:
            yield None, field
        elif field.type and attrs.has(field.type):
            yield from ((field.name, inner) for inner in attrs.fields(field.type) if "help" in inner.metadata)


def group_flags(flags: Data) -> Data:
    """Sorts values named as fields into their sections, giving the `overrides` of `load_options`."""
    sections = {field.name: section for section, field in flag_fields()}
    grouped: Data = {}
    for name, value in flags.items():
        if value is not None:
            section = sections.get(name)
            (grouped.setdefault(section, {}) if section else grouped)[name] = value
    return grouped


def load_options(path: Path | str | None, overrides: Data | None = None, *, to_run: bool = True) -> RunOptions:
    """`overrides` is nested as the YAML is. Its top level also takes the flags that are not settings:
    curriculum_path, sampler_path, lesson, worker_id, cpu, torch, tensorflow and multi_gpu.

    to_run: False if the config is only read, so that what it says about the game need not be usable.
    """
    overrides = dict(overrides or {})

    def located(file: Path | str) -> Path:
        mounted = Path("/", overrides.get("docker_target_name") or "", file)
        return mounted if overrides.get("docker_target_name") and mounted.exists() else Path(file).expanduser()

    if curriculum := overrides.pop("curriculum_path", None):
        overrides["curriculum_config"] = read_curricula(located(curriculum))
    if sampler := overrides.pop("sampler_path", None):
        overrides["sampler_config"] = read_config(located(sampler))
    return build_options(read_config(located(path)) if path else {}, overrides, to_run=to_run)


def load_experiment(path: Path | str, *, to_run: bool = True) -> RunOptions:
    """The file of mlagents-run-experiment, in which unknown top-level keys were never an error."""
    config = read_config(Path(path))
    if "trainer_config" in config:
        known = [field.name for _, field in flag_fields()] + [*_INDIRECT, "curriculum_config", "sampler_config"]
    else:
        known = list(config if is_flat(config) else TOP_LEVEL_KEYS)
    for key in config:
        if key not in known and key != "trainer_config":
            warn_at(key, f"{key} is not a setting, and has NO EFFECT.{suggestion(key, known)}")
    given = {key: value for key, value in config.items() if key in known}
    if "trainer_config" in config:
        return build_options(read_key(config, "trainer_config", Data), group_flags(given), to_run=to_run)
    return build_options(given, {}, to_run=to_run)


def build_options(config: Data, overrides: Data, *, to_run: bool = True) -> RunOptions:
    if "trainer_config" in config:
        with under(own_key(config, "trainer_config")):
            raise ConfigError("this is an experiment file. Run it with mlagents-run-experiment.")
    indirect = {name: read_key(overrides, name, kind) for name, kind in _INDIRECT.items()}
    curricula, samplers = (read_key(overrides, name, Data, {}) for name in ("curriculum_config", "sampler_config"))
    typed = {k: v for k, v in overrides.items() if k not in (*_INDIRECT, "curriculum_config", "sampler_config")}

    data = with_old_parameters(to_current_form(config), curricula, samplers)
    asks_for_torch = indirect["torch"] or _asks_for_torch(overlay(data, typed))
    data = overlay(overlay(_with_slow(data), _implied_settings(indirect)), _with_slow(typed))
    if not to_run and read_key(data, "env_settings", Data, {}).get("unity_package"):
        data = overlay(data, {"env_settings": {"unity_package": None}})
    options = structure(data, RunOptions)

    if asks_for_torch:
        logger.info("PyTorch was asked for, but training runs on TensorFlow. A choice of device is honoured.")
    if indirect["multi_gpu"]:
        logger.warning("--multi-gpu has no effect: training uses one device.")
    if indirect["lesson"] is not None and options.environment_parameters:
        for parameter in options.environment_parameters.values():
            parameter.first_lesson = min(max(indirect["lesson"], 0), len(parameter.curriculum) - 1)
    typed_start = structure(typed.get("checkpoint_settings"), CheckpointSettings)
    _choose_start(options.checkpoint_settings, typed_start, options.is_flat)
    if to_run:
        _check_games(options)
    _check_lessons(options)
    if options.docker_target_name:
        _move_to_mount(options, Path("/", options.docker_target_name))
    if not options.is_flat:  # Scripts add a behavior by looking it up.
        new_behavior = partial(deepcopy, options.default_settings or TrainerSettings())
        options.behaviors = defaultdict(new_behavior, options.behaviors)
    return options


def _implied_settings(indirect: Data) -> Data:
    implied: Data = {}
    if indirect["cpu"]:
        implied["torch_settings"] = {"device": "cpu"}
    if indirect["worker_id"] is not None:
        implied["env_settings"] = {"base_port": FIRST_PORT + indirect["worker_id"]}
    return implied


def _with_slow(data: Data) -> Data:
    """`slow` stands for several engine settings, and gives way to those beside it."""
    engine = read_key(data, "engine_settings", Data, {})
    return {**data, "engine_settings": overlay(_WATCHING, engine)} if read_key(engine, "slow", bool) else data


def _asks_for_torch(data: Data) -> bool:
    trainers = [data.get("default_settings"), *read_key(data, "behaviors", Data, {}).values()]
    frameworks = [str(trainer.get("framework")).lower() for trainer in trainers if isinstance(trainer, dict)]
    return "pytorch" in frameworks or bool(read_key(data, "torch_settings", Data, {}).get("device"))


def _choose_start(start: CheckpointSettings, typed: CheckpointSettings, flat: bool) -> None:
    """Settles --load, and a resume that meets an initialize_from. `typed` holds the flags alone."""
    if typed.load_model:
        if flat and not (typed.train_model or typed.resume or start.inference):
            logger.warning(
                "--load without --train only plays the model, as it did with flat configs. Add --train to learn."
            )
            start.inference = True
        start.resume = True
    if start.resume and start.initialize_from:
        if typed.initialize_from and not (typed.resume or typed.load_model):
            logger.warning("--initialize-from wins over the config's resume: the run starts at step 0.")
            start.resume = False
        else:
            logger.warning("The run resumes, so initialize_from (%s) is not used.", start.initialize_from)
            start.initialize_from = None


def _check_games(options: RunOptions) -> None:
    if options.distributed and options.num_runs > 1:
        raise ConfigError("--distributed trains one run on all ranks, so it cannot go with --num-runs. Leave one out.")
    for name, count in {"num_envs": options.env_settings.num_envs, "num_runs": options.num_runs}.items():
        if count > 1 and not options.env_settings.env_path:
            raise ConfigError(f"{name} is {count}, but the Unity editor is one game. Name a built game with --env.")


def _check_lessons(options: RunOptions) -> None:
    """A criterion waits on one behavior, and for ever if that name is mistyped."""
    listed = [str(name) for name in (*options.behaviors, *(options.flat_config or ())) if name != "default"]
    for name, parameter in (options.environment_parameters or {}).items():
        criteria = [c for lesson in parameter.curriculum[:-1] if (c := lesson.completion_criteria)]
        for behavior in dict.fromkeys(criterion.behavior for criterion in criteria):
            if behavior and listed and behavior not in listed:
                logger.warning(
                    "The lessons of %s wait on the behavior %r, which the config does not list. "
                    "They will not advance unless the game has it.%s",
                    *(name, behavior, suggestion(behavior, listed)),
                )
        for criterion in criteria:
            settings = options.behaviors.get(criterion.behavior)
            if criterion.measure == MeasureType.ELO and settings and not settings.self_play:
                raise ConfigError(
                    f"environment_parameters.{name} measures the elo of {criterion.behavior}, which has no rating. "
                    "Give that behavior self_play, or choose another measure."
                )


def _move_to_mount(options: RunOptions, mount: Path) -> None:
    checkpoint, env = options.checkpoint_settings, options.env_settings
    checkpoint.results_dir = (mount / checkpoint.results_dir).as_posix()
    env.env_path = env.env_path and (mount / env.env_path).as_posix()
