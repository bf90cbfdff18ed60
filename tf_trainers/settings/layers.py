"""Laying one set of settings over another: flags over a file, and a behavior over `default_settings`."""

import attrs

from tf_trainers.settings.behavior import TrainerSettings, TrainerType
from tf_trainers.settings.plain import Data
from tf_trainers.settings.structure import read_key

_SWITCHED_OFF_BY_NULL = ("self_play", "behavioral_cloning", "memory")


def overlay(base: Data, top: Data) -> Data:
    """Merges at every depth. An empty section in `top` changes nothing, unless that is how it is switched off."""
    merged = {key: (key, value) for key, value in base.items()}  # The winning key is kept, for its line number.
    for key, value in top.items():
        below = base.get(key)
        if isinstance(below, dict) and isinstance(value, dict):
            value = overlay(below, value)
        elif isinstance(below, dict) and value is None and key not in _SWITCHED_OFF_BY_NULL:
            value = below
        merged[key] = key, value
    return dict(merged.values())


def over_defaults(behavior: Data, written: Data, defaults: TrainerSettings) -> Data:
    """`written` is `default_settings` as the file has it, and `defaults` what it resolved to."""
    # The original completed the defaults first, so a behavior inherits these even where nobody wrote them.
    implied: Data = {} if written.get("reward_signals") else {"reward_signals": {"extrinsic": {}}}
    if defaults.self_play:
        implied["self_play"] = {"team_change": defaults.self_play.team_change}
    if signal_steps := getattr(defaults.hyperparameters, "reward_signal_steps_per_update", None):
        implied["hyperparameters"] = {"reward_signal_steps_per_update": signal_steps}
    base = overlay(implied, written)

    # A SAC behavior may sit under PPO defaults, and takes the hyperparameters that apply to it.
    known = attrs.fields_dict(read_key(behavior, "trainer_type", TrainerType, defaults.trainer_type).to_settings())
    base["hyperparameters"] = {key: v for key, v in (base.get("hyperparameters") or {}).items() if key in known}
    return overlay(base, behavior)
