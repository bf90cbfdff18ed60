"""Curricula and sampler files of 0.17 and before, as the data of `environment_parameters`."""

from pathlib import Path

from tf_trainers.errors import ConfigError
from tf_trainers.settings.parameters import ANY_BEHAVIOR, MeasureType
from tf_trainers.settings.places import own_key, under, warn_at
from tf_trainers.settings.plain import Data
from tf_trainers.settings.reading import read_config
from tf_trainers.settings.structure import read_key
from tf_trainers.settings.values import as_section


def is_one_curriculum(data: Data) -> bool:
    return "thresholds" in data and "parameters" in data


def read_curricula(path: Path) -> Data:
    """Curricula by brain, from a folder of `<Brain>.json`, a YAML file of them all, or 0.4's one for the scene."""
    if not path.is_dir():
        data = read_config(path)
        return {ANY_BEHAVIOR: data} if is_one_curriculum(data) else data
    files = sorted(file for file in path.iterdir() if file.suffix.lower() == ".json" and not file.name.startswith("."))
    if not files:
        raise ConfigError(f"{path} holds no curriculum. It needs a <Brain>.json for each brain that has one.")
    return {file.name.split(".")[0]: read_config(file) for file in files}


def convert_curricula(curricula: Data) -> Data:
    parameters: Data = {}
    for brain, curriculum in curricula.items():
        with under(brain):
            for name, lessons in _lessons_by_parameter(str(brain), as_section(curriculum)).items():
                if name in parameters:
                    warn_at(name, f"{name} is in several curricula. Only the last, that of {brain}, sets it.")
                parameters[name] = {"curriculum": lessons}
    return parameters


def _lessons_by_parameter(brain: str, curriculum: Data) -> Data:
    thresholds = read_key(curriculum, "thresholds", list[float], [])
    if thresholds and "measure" not in curriculum:
        warn_at(own_key(curriculum, "thresholds"), "there is no measure, so these thresholds are read as rewards.")
    if read_key(curriculum, "measure", MeasureType) == MeasureType.PROGRESS:
        thresholds = [min(max(threshold, 0.0), 1.0) for threshold in thresholds]  # Passed at the same moments.
    shared = {k: v for k, v in curriculum.items() if k in ("measure", "min_lesson_length", "signal_smoothing")}
    criteria = [{"behavior": brain, **shared, "threshold": limit, "require_reset": True} for limit in thresholds]
    values_by_name = read_key(curriculum, "parameters", Data)
    if values_by_name is None:
        raise ConfigError("parameters is missing. A curriculum lists each parameter's value in every lesson there.")
    found = {}
    for name in values_by_name:
        values = read_key(values_by_name, name, list[float])
        if len(values) != len(thresholds) + 1:
            with under(name):
                raise ConfigError(
                    f"{name} has {len(values)} values, but {len(thresholds)} thresholds make {len(thresholds) + 1} "
                    "lessons. Give one value for each lesson, and write decimals with a point."
                )
        lessons: list[Data] = [{"name": f"Lesson{number}", "value": value} for number, value in enumerate(values)]
        for lesson, criterion in zip(lessons, criteria, strict=False):
            lesson["completion_criteria"] = dict(criterion)
        found[name] = lessons
    return found


def convert_samplers(samplers: Data) -> tuple[Data, int | None]:
    """The parameters, and the ticks between draws."""
    parameters = {}
    for name, sampler in samplers.items():
        if name == "resampling-interval":
            continue
        with under(name):
            given = as_section(sampler)
            if "sampler-type" in given:
                kind = str(given.pop("sampler-type")).replace("multirange_uniform", "multirangeuniform")
                given = {"sampler_type": kind, "sampler_parameters": given}
            elif "sampler_type" not in given:  # Snapshots between 0.17 and 0.18 had the new form in the old section.
                raise ConfigError("sampler-type is missing. Add it: uniform, gaussian or multirange_uniform.")
            parameters[name] = given
    return parameters, read_key(samplers, "resampling-interval", int)
