"""What the trainers race on."""

from dataclasses import dataclass, field
from typing import Any

import yaml

from tf_trainers.sandbox import config_path


@dataclass(frozen=True)
class Workload:
    config: str
    game: str  # Options of the sandbox.
    flags: str = ""  # Options of the trainer.
    changes: dict[str, Any] = field(default_factory=dict)  # To each behavior of the config.
    demo: str = ""  # The file that the config expects the game's expert in.
    modern_only: bool = False  # The TensorFlow originals cannot train it.
    protocol: str = ""  # By default, the newest that the trainer speaks.

    def config_text(self, scale: float) -> str:
        config = yaml.safe_load(config_path(self.config).read_text(encoding="utf-8"))
        for settings in config["behaviors"].values():
            settings.update(self.changes, max_steps=int(settings["max_steps"] * scale))
        return yaml.safe_dump(config)


WORKLOADS = {
    "balance-ppo": Workload("balance-ppo", "--game balance"),
    "balance-sac": Workload("balance-sac", "--game balance"),
    "limbs-ppo": Workload("limbs-ppo", "--game limbs"),
    "grid-ppo": Workload("grid-ppo", "--game grid"),
    "recall-ppo": Workload("recall-ppo", "--game recall"),
    "duel-selfplay": Workload("duel-selfplay", "--game duel"),
    "crowd-ppo": Workload("balance-ppo", "--game balance --agents 256", changes={"time_horizon": 64}),
    "eight-games": Workload("balance-ppo", "--game balance --step-ms 5", "--num-envs 8", {"time_horizon": 64}),
    "balance-imitation": Workload("balance-imitation", "--game balance", demo="Balance.demo"),
    "maze-curiosity": Workload("maze-curiosity", "--game maze"),
    "hybrid-ppo": Workload("hybrid-ppo", "--game hybrid", modern_only=True),
    "coop-poca": Workload("coop-poca", "--game coop", modern_only=True),
    "seek-attention": Workload("seek-ppo", "--game seek", modern_only=True),
}

# No original speaks more than one of these, so they are for this trainer alone.
BY_PROTOCOL = {
    f"balance-{protocol}": Workload("balance-ppo", "--game balance", protocol=protocol)
    for protocol in ("API-4", "API-10", "API-12", "API-13", "API-14", "0.15.0", "1.0.0")
}
