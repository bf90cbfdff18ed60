"""Makes the trainer of each behavior as it connects."""

from collections.abc import Mapping

from tf_trainers.errors import ConfigError
from tf_trainers.settings import TrainerSettings, TrainerType
from tf_trainers.specs import BehaviorSpec
from tf_trainers.trainers.ppo.trainer import PPOTrainer
from tf_trainers.trainers.rl_trainer import RLTrainer
from tf_trainers.trainers.trainer import Trainer, TrainerContext

_TRAINERS: dict[TrainerType, type[RLTrainer]] = {TrainerType.PPO: PPOTrainer}


class TrainerFactory:
    def __init__(self, trainer_classes: Mapping[str, type[RLTrainer]] | None = None) -> None:
        """trainer_classes: replacements for the built-in trainers, by `trainer_type`."""
        self._classes = _TRAINERS | {TrainerType(kind): cls for kind, cls in (trainer_classes or {}).items()}

    def generate(
        self, behavior_name: str, spec: BehaviorSpec, settings: TrainerSettings, context: TrainerContext
    ) -> Trainer:
        if settings.trainer_type not in self._classes:
            raise ConfigError(f"trainer_type: {settings.trainer_type.value} is not supported yet.")
        for feature in ("self_play", "behavioral_cloning"):
            if getattr(settings, feature):
                raise ConfigError(f"{feature} is not supported yet.")
        return self._classes[settings.trainer_type](behavior_name, spec, settings, context)
