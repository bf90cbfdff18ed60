"""A flat config as a nested one. The trainer's own conversion does the work; this supplies what a game would."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field

from mlagents_migrate.source import CannotMigrateError
from tf_trainers.errors import ConfigError
from tf_trainers.settings import RunOptions, TrainerSettings, flat
from tf_trainers.settings.eras import to_current_form
from tf_trainers.settings.places import key_at, own_key, under
from tf_trainers.settings.plain import Data
from tf_trainers.settings.structure import structure

# The minor versions, 0.4 to 0.16, that a file may have been written for.
Minors = range
ANY_MINOR = range(4, 17)

# The first of these that a file uses dates it. Later rows may be dead keys, left over from older versions.
_SIGNS: list[tuple[set[str], Minors]] = [
    ({"steps_per_update", "threaded", "init_path", "team_change", "play_against_latest_model_ratio"}, range(16, 17)),
    ({"play_against_current_self_ratio"}, range(14, 16)),
    ({"self_play"}, range(14, 17)),
    ({"behavioral_cloning"}, range(13, 17)),
    ({"pretraining"}, range(9, 13)),
    ({"num_update", "train_interval"}, range(10, 16)),
    ({"learning_rate_schedule"}, range(10, 17)),
    ({"reward_signals"}, range(9, 17)),
    ({"gamma"}, range(4, 9)),
]


def minors_of(sections: Data) -> Minors:
    present = [section for section in sections.values() if isinstance(section, dict)]
    present += [section["self_play"] for section in present if isinstance(section.get("self_play"), dict)]
    keys = {key for section in present for key in section}
    minors = next((minors for signs, minors in _SIGNS if signs & keys), ANY_MINOR)
    clones = any(section.get("trainer") in ("offline_bc", *flat.LIVE_TEACHER_TRAINERS) for section in present)
    return narrowed(minors, range(4, 13)) if clones else minors


def narrowed(minors: Minors, evidence: Minors) -> Minors:
    return range(max(minors.start, evidence.start), min(minors.stop, evidence.stop)) or minors


@dataclass
class Nested:
    data: Data
    dead_keys: list[tuple[str, str]] = field(default_factory=list)  # each with its new section
    notes: list[tuple[str, str, str]] = field(default_factory=list)  # key, reason, remedy


@dataclass(frozen=True)
class Scene:
    """What the trainer would learn from the game and the flags. None is "unknown"."""

    minors: Minors
    agents: int | None
    games: int | None
    is_continuous: Callable[[str], bool | None]  # by behavior


def nest(sections: Data, scene: Scene) -> Nested:
    result = Nested({})
    converted: Data = {}
    for name in sections:
        try:
            with under(name):
                converted[name] = _convert(sections, name, scene, result)
        except ConfigError as error:
            if name == "default" or len(sections) == 1:
                raise
            result.notes.append((name, f"{name} is left out. {error}", "Its lines are kept as comments."))
            result.dead_keys.append((name, name))
    if scene.agents is None:
        result.notes.append(
            (
                next(iter(sections)),
                "Checkpoints were saved every so many ticks; checkpoint_interval assumes one agent.",
                "Multiply it by the number of agents in the scene, or pass --agents.",
            )
        )

    default = converted.pop("default", None)
    result.data = {"behaviors": converted}
    if default is not None:
        heading = key_at("default_settings", getattr(own_key(sections, "default"), "origin", ""))
        behaviors = {name: _difference(default, nested, sections[name]) for name, nested in converted.items()}
        brief = {heading: default} | ({"behaviors": behaviors} if behaviors else {})
        if _resolve(brief) == _resolve(result.data):
            result.data = brief
        else:
            # A behavior cannot take away a reward signal that default_settings gives it.
            reason = "The default section is copied into each behavior, so it no longer covers others."
            result.notes.append((heading, reason, "If the game has a behavior that is not listed, add it."))
    return result


def _convert(sections: Data, name: str, scene: Scene, result: Nested) -> Data:
    section, continuous = flat.section_for(sections, name), scene.is_continuous(name)

    def attempt(minor: int, agents: int, continuous: bool, games: int = 1) -> Data:
        return flat.convert_section(section, (0, minor, 0), agents, scene.games or games, continuous)

    def meaning(minor: int, agents: int, continuous: bool, games: int = 1) -> TrainerSettings:
        return structure(attempt(minor, agents, continuous, games) | {"checkpoint_interval": 1}, TrainerSettings)

    minor, agents = scene.minors[-1], scene.agents or 1
    chosen = meaning(minor, agents, bool(continuous))
    missing = []
    readings = [meaning(other, scene.agents or 2, bool(continuous)) for other in scene.minors]
    if any(reading != readings[0] for reading in readings):
        missing.append(f"--from with its version (0.{scene.minors[0]} to 0.{minor})")
    if scene.agents is None and any(meaning(other, 2, False) != meaning(other, 1, False) for other in scene.minors):
        missing.append("--agents with the number of agents per behavior in a scene")
    if scene.games is None and any(meaning(other, 1, False, 2) != meaning(other, 1, False) for other in scene.minors):
        missing.append("--num-envs with the number of games that trained at once")
    if missing:
        raise CannotMigrateError(
            f"its numbers depend on facts that the files do not give; pass {', and '.join(missing)}"
        )
    if continuous is None and meaning(minor, agents, True) != chosen:
        result.notes.append(
            (
                name,
                f"memory_size of {name} is right for discrete actions; continuous ones shared it between two networks.",
                f"If they are continuous, halve it, or pass --actions {name}=continuous.",
            )
        )

    own = sections[name] if isinstance(sections[name], dict) else {}
    heading = "default_settings" if name == "default" else name
    result.dead_keys += [(key, heading) for key in flat.dead_keys(section, (0, minor, 0)) if key in own]
    return attempt(minor, agents, bool(continuous))


def _difference(default: Data, nested: Data, written: object) -> Data:
    """What a behavior must say beyond `default`. What its section spelled out stays, for the comments' sake."""
    own = {id(key) for key in written} if isinstance(written, dict) else set()
    found: Data = {key: None for key in default if key not in nested and isinstance(default[key], dict)}
    for key, value in nested.items():
        if isinstance(value, dict) and isinstance(default.get(key), dict) and id(key) not in own:
            if inner := _difference(default[key], value, written):
                found[key] = inner
        elif id(key) in own or key not in default or default[key] != value:
            found[key] = value
    return found


def _resolve(data: Data) -> dict[str, TrainerSettings] | None:
    try:
        return dict(structure(to_current_form(deepcopy(data)), RunOptions).behaviors)
    except ConfigError:
        return None
