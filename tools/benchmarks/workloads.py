"""What the trainers race on."""

from dataclasses import dataclass, field
from typing import Any

import yaml

from tf_trainers.sandbox import config_path

Settings = dict[str, Any]


@dataclass(frozen=True)
class Workload:
    configs: str  # Of the sandbox, joined by commas.
    game: str  # Options of the sandbox.
    flags: str = ""  # Options of the trainer.
    changes: Settings = field(default_factory=dict)  # To each behavior. None removes a setting.
    demo: str = ""  # The file that the config expects the game's expert in.
    modern_only: bool = False  # The TensorFlow originals cannot train it.
    protocol: str = ""  # By default, the newest that the trainer speaks.

    def config_text(self, scale: float) -> str:
        behaviors = {}
        for config in self.configs.split(","):
            for name, settings in yaml.safe_load(config_path(config).read_bytes())["behaviors"].items():
                behaviors[name] = _changed(settings, self.changes)
                behaviors[name]["max_steps"] = int(behaviors[name]["max_steps"] * scale)
        return yaml.safe_dump({"behaviors": behaviors})


def _changed(settings: Settings, changes: Settings) -> Settings:
    changed = {
        key: _changed(settings.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in changes.items()
    }
    return {key: value for key, value in (settings | changed).items() if value is not None}


WORKLOADS = {
    "balance-ppo": Workload("balance-ppo", "--game balance"),
    "balance-sac": Workload("balance-sac", "--game balance"),
    "limbs-ppo": Workload("limbs-ppo", "--game limbs"),
    "grid-ppo": Workload("grid-ppo", "--game grid"),
    "recall-ppo": Workload("recall-ppo", "--game recall"),
    "duel-selfplay": Workload("duel-selfplay", "--game duel"),
    "crowd-ppo": Workload("balance-ppo", "--game balance --agents 256", changes={"time_horizon": 64}),
    "eight-games": Workload("balance-ppo", "--game balance --step-ms 5", "--num-envs 8", {"time_horizon": 64}),
    "hybrid-ppo": Workload("hybrid-ppo", "--game hybrid", modern_only=True),
    "coop-poca": Workload("coop-poca", "--game coop", modern_only=True),
}


def _variant(configs: str, game: str, steps: int, flags: str = "", demo: str = "", **changes: Any) -> Workload:
    return Workload(configs, game, flags, {"max_steps": steps, **changes}, demo)


_SOON: Settings = {
    "hyperparameters": {"buffer_size": 2048},
    "time_horizon": 64,
}  # So that a short run has several updates.
_MEMORY = {"memory": {"sequence_length": 16, "memory_size": 128}}
_SAC: Settings = {"trainer_type": "sac", "hyperparameters": {"buffer_size": 50_000, "steps_per_update": 10}}
_FIVE = "balance,pick,recall,maze,signal"

# Short runs of what the workloads above leave out. They time the trainer, and end before it has learned much.
WIDE = {
    "one-agent": _variant("balance-ppo", "--game balance --agents 1", 4500, **_SOON),
    "2000-agents": _variant("balance-ppo", "--game balance --agents 2000", 48_000, time_horizon=8),
    "32-games": _variant("balance-ppo", "--game balance --step-ms 5", 50_000, "--num-envs 32", time_horizon=64),
    "five-behaviors": _variant(
        "balance-ppo,pick-ppo,recall-ppo,maze-curiosity,signal-ppo", f"--game {_FIVE}", 10_000, **_SOON
    ),
    "ragged": _variant("balance-ppo", "--game balance --agents 100 --ragged --fresh-ids", 25_000, **_SOON),
    "nature-cnn": _variant("grid-ppo", "--game grid", 6000, network_settings={"vis_encode_type": "nature_cnn"}),
    "resnet": _variant("grid-ppo", "--game grid", 900, network_settings={"vis_encode_type": "resnet"}),
    "three-cameras": _variant("grid-ppo", "--game grid --cameras 3", 3600),
    "photographs": _variant("grid-ppo", "--game grid --backdrop {photograph}", 6000),
    "uncompressed": _variant("grid-ppo", "--game grid --uncompressed", 3600),
    "camera-memory": _variant("grid-ppo", "--game grid", 6000, network_settings=_MEMORY, time_horizon=64),
    "sac-camera": _variant("grid-ppo", "--game grid", 6000, **_SAC),
    "sac-memory": _variant("balance-sac", "--game balance", 6000, network_settings=_MEMORY, time_horizon=64),
    "sac-large": _variant(
        "limbs-ppo",
        "--game limbs",
        750,
        trainer_type="sac",
        hyperparameters={"batch_size": 128, "buffer_size": 50_000, "steps_per_update": 1},
        time_horizon=16,
        threaded=False,  # Or the original would end so short a run with many of its gradient steps still owed.
    ),
    "curiosity": _variant("maze-curiosity", "--game maze", 15_000),
    "gail": _variant("balance-imitation", "--game balance", 11_000, demo="Balance.demo", behavioral_cloning=None),
    "cloning": _variant(
        "balance-imitation", "--game balance", 11_000, demo="Balance.demo", reward_signals={"gail": None}
    ),
    "attention": Workload("seek-ppo", "--game seek", changes={"max_steps": 8500}, modern_only=True),
    "inference": _variant("balance-ppo", "--game balance --quit-after 25000", 25_000, "--inference"),
}

# No original speaks more than one of these, so they are for this trainer alone.
BY_PROTOCOL = {
    f"balance-{protocol}": Workload("balance-ppo", "--game balance", protocol=protocol)
    for protocol in ("API-4", "API-10", "API-12", "API-13", "API-14", "0.15.0", "1.0.0")
}
