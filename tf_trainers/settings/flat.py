"""Flat configs, of 0.16 and before, as nested data with the same meaning.

The functions here are pure. A `version` is that of the trainer which the section was written for.
"""

import re
from collections.abc import Container

from tf_trainers.errors import ConfigError
from tf_trainers.settings.behavior import MemorySettings, PPOSettings, TrainerSettings
from tf_trainers.settings.places import key_at, own_key, under
from tf_trainers.settings.plain import Data
from tf_trainers.settings.structure import read_key
from tf_trainers.settings.values import as_section

Release = tuple[int, ...]

LAST_FLAT_VERSION = (0, 16, 0)
DEFAULT_SAVE_FREQ = 50000
LIVE_TEACHER_TRAINERS = ("online_bc", "imitation")

_MAX_ALIAS_HOPS = 30  # Also ends a circle of them.
_BEHAVIOR = ("max_steps", "summary_freq", "time_horizon", "keep_checkpoints", "threaded", "init_path")
_NETWORK = ("normalize", "hidden_units", "num_layers", "vis_encode_type")
_MEMORY = ("sequence_length", "memory_size")
_LEARNING = ("batch_size", "buffer_size", "learning_rate", "learning_rate_schedule")
_PPO = ("beta", "epsilon", "lambd", "num_epoch")
_SAC = ("buffer_init_steps", "tau", "init_entcoef", "save_replay_buffer")
_OLD_REWARDS = ("gamma", "use_curiosity", "curiosity_strength", "curiosity_enc_size")
_OLD_UPDATES = ("num_update", "train_interval")
_SIGNAL_UPDATES = ("reward_signal_num_update", "reward_signal_steps_per_update")  # Numbers among the signals.


def section_for(sections: Data, name: str) -> Data:
    """A brain's own keys over those of `default`, one level deep."""
    own = _follow_aliases(sections, name) if name != "default" else {}
    # The flag always overwrote a keep_checkpoints in `default`, though not one in the brain's own section.
    default = _follow_aliases(sections, "default")
    return {key: value for key, value in default.items() if key not in own and key != "keep_checkpoints"} | own


def _follow_aliases(sections: Data, name: str) -> Data:
    hops = 0
    while isinstance(target := sections.get(name), str):
        if hops == _MAX_ALIAS_HOPS or target not in sections:
            with under(own_key(sections, name)):
                raise ConfigError(f"refers to {target!r}, which leads to no section. Name one that has settings.")
        name, hops = target, hops + 1
    with under(own_key(sections, name)):
        return as_section(sections.get(name))


def trainer_version(protocol: str) -> Release:
    """Of the trainer that took flat configs and spoke this protocol. API-10 was 0.10's, and 1.0.0 was 0.16's."""
    early = re.match(r"(?:API-|0\.)(\d+)", protocol)
    return (0, int(early[1]), 0) if early else LAST_FLAT_VERSION


def steps_per_tick(version: Release, agents: int, games: int) -> int:
    """Up to 0.8 one tick covered all the games."""
    return agents * (games if version < (0, 9) else 1)


def counts_ticks(version: Release) -> bool:
    return version < (0, 14)


def trainer_of(section: Data) -> str:
    return read_key(section, "trainer", str, "ppo").strip().lower()


def convert_section(
    section: Data, version: Release, agents: int, games: int, continuous: bool, save_freq: int | None = None
) -> Data:
    """The nested settings that train as `section` did, for `agents` in each of `games`."""
    trainer = trainer_of(section)
    if trainer in LIVE_TEACHER_TRAINERS:
        with under(own_key(section, "trainer")):
            raise ConfigError(
                f"{trainer} learned from a person playing live, which is not supported. Record that play with "
                "Unity's Demonstration Recorder, then use `trainer: offline_bc` with the file as demo_path."
            )
    section = _pick(section, _live_keys(section, version))
    per_tick = steps_per_tick(version, agents, games)
    scale = per_tick if counts_ticks(version) else 1

    nested: Data = {_renamed(section, "trainer", "trainer_type"): trainer}
    nested["hyperparameters"] = _hyperparameters(section, version, agents, scale)
    nested["network_settings"] = _network(section, version, continuous)
    nested[own_key(section, "reward_signals")] = _reward_signals(section)
    nested |= _scaled(_pick(section, _BEHAVIOR), scale, "max_steps", "summary_freq")
    nested["checkpoint_interval"] = (save_freq or DEFAULT_SAVE_FREQ) * per_tick
    for name in ("pretraining", "behavioral_cloning"):
        if cloning := read_key(section, name, Data):
            nested[_renamed(section, name, "behavioral_cloning")] = _scaled(cloning, scale, "steps")
    if "self_play" in section and section["self_play"] is not None:
        nested[own_key(section, "self_play")] = _self_play(section, version, nested)
    if trainer == "offline_bc":
        nested |= _pure_cloning(section, nested["hyperparameters"], per_tick)
    return nested


def dead_keys(section: Data, version: Release) -> list[str]:
    """The keys that had no effect in `version`, and so have none here."""
    live = _live_keys(section, version)
    return [key for key in section if key not in live]


def _live_keys(section: Data, version: Release) -> set[str]:
    """A key that `version` had already retired is dead. One from a later version is taken as meant."""
    live = {"trainer", "use_recurrent", "self_play", "behavioral_cloning", *_BEHAVIOR, *_NETWORK, *_MEMORY, *_LEARNING}
    trainer = trainer_of(section)
    if trainer == "offline_bc":
        return live | {"demo_path", "batches_per_epoch"}
    if trainer == "sac":
        counts_updates = "steps_per_update" not in section or ("num_update" in section and version < (0, 16))
        live.update(_SAC, _OLD_UPDATES if counts_updates else ["steps_per_update"])
    else:
        live.update(_PPO)
    has_old_rewards = "reward_signals" not in section or ("gamma" in section and version < (0, 9))
    live.update(_OLD_REWARDS if has_old_rewards else ["reward_signals"])
    if version < (0, 13):
        live.add("pretraining")
    return live


def _pick(section: Data, names: Container[str]) -> Data:
    return {key: value for key, value in section.items() if key in names}


def _renamed(section: Data, old: str, new: str) -> str:
    origin = getattr(own_key(section, old), "origin", "")
    return key_at(new, origin) if origin else new


def _moved(section: Data, **old_names: str) -> Data:
    return {_renamed(section, old, new): section[old] for new, old in old_names.items() if old in section}


def _scaled(section: Data, scale: int, *names: str) -> Data:
    return section | {name: read_key(section, name, int) * scale for name in names if name in section}


def _hyperparameters(section: Data, version: Release, agents: int, scale: int) -> Data:
    found = _scaled(_pick(section, (*_LEARNING, *_PPO, *_SAC, "steps_per_update")), scale, "buffer_init_steps")
    if read_key(section, "use_recurrent", bool):  # A batch was never less than one sequence.
        sequence_length = read_key(section, "sequence_length", int, MemorySettings().sequence_length)
        if 0 < read_key(section, "batch_size", int, 0) < sequence_length:
            found["batch_size"] = sequence_length
    if trainer_of(section) != "sac":
        # These two decayed whatever the learning rate did.
        return found | {"beta_schedule": "linear", "epsilon_schedule": "linear"}
    signals = read_key(section, "reward_signals", Data, {})
    if "steps_per_update" in section:
        return found | _pick(signals, ("reward_signal_steps_per_update",))
    steps_per_round = agents * _count(section, "train_interval")
    found["steps_per_update"] = steps_per_round / _count(section, "num_update")
    if "reward_signal_num_update" in signals:
        found["reward_signal_steps_per_update"] = steps_per_round / _count(signals, "reward_signal_num_update")
    return found


def _count(section: Data, name: str, default: int = 1) -> int:
    count = read_key(section, name, int, default)
    if count < 1:
        with under(own_key(section, name)):
            raise ConfigError(f"{name} is {count}, but must be at least 1.")
    return count


def _network(section: Data, version: Release, continuous: bool) -> Data:
    network = _pick(section, _NETWORK)
    if read_key(section, "use_recurrent", bool):
        memory = network["memory"] = _pick(section, _MEMORY)
        if version < (0, 15) and "memory_size" in memory:
            # It was the total over the networks that had a memory each, and is now the policy's share.
            sharers = {"sac": 4, "ppo": 2 if continuous else 1}.get(trainer_of(section), 1)
            total = _count(memory, "memory_size")
            memory["memory_size"] = total if sharers == 1 else 2 * max(1, total // (2 * sharers))
    return network


def _reward_signals(section: Data) -> Data:
    if "reward_signals" in section:
        signals = read_key(section, "reward_signals", Data)
        return {name: signal for name, signal in signals.items() if name not in _SIGNAL_UPDATES}
    discount = _pick(section, ("gamma",))
    signals = {"extrinsic": discount | {"strength": 1.0}}
    if read_key(section, "use_curiosity", bool):
        given = _moved(section, strength="curiosity_strength", encoding_size="curiosity_enc_size")
        signals["curiosity"] = discount | {"strength": 0.01, "encoding_size": 128} | given
    return signals


def _self_play(section: Data, version: Release, nested: Data) -> Data:
    given = read_key(section, "self_play", Data)
    team_change = 100000
    if version < (0, 16):
        team_change = nested.get("max_steps", TrainerSettings().max_steps) + 1  # The learning team never changed.
        given |= _moved(given, play_against_latest_model_ratio="play_against_current_self_ratio")
        given.pop("play_against_current_self_ratio", None)
    defaults = {"swap_steps": 20000, "team_change": team_change}
    return given | {name: value for name, value in defaults.items() if name not in given}


def _pure_cloning(section: Data, hyperparameters: Data, per_tick: int) -> Data:
    """PPO with no epochs of its own only paces the cloning, which takes batches_per_epoch steps for each tick."""
    batch_size = _count(hyperparameters, "batch_size", PPOSettings().batch_size)
    ticks_per_update = max(64, batch_size // per_tick + 1)
    buffer_size = ticks_per_update * per_tick - 1  # It has to overflow, or the update would wait for twice as long.
    return {
        "trainer_type": "ppo",
        "hyperparameters": _pick(hyperparameters, ("batch_size", "learning_rate"))
        | {"buffer_size": buffer_size, "num_epoch": 0, "learning_rate_schedule": "constant"},
        "time_horizon": ticks_per_update,
        "behavioral_cloning": _pick(section, ("demo_path",))
        | {"num_epoch": ticks_per_update, "samples_per_update": batch_size * _count(section, "batches_per_epoch", 10)},
    }
