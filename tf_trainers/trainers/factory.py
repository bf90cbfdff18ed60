"""Makes the trainer of each behavior as it connects."""

import logging
from collections.abc import Mapping

from tf_trainers.saving.export import check_exportable
from tf_trainers.settings import TrainerSettings, TrainerType
from tf_trainers.specs import BehaviorSpec
from tf_trainers.trainers.ghost.controller import GhostController
from tf_trainers.trainers.ghost.trainer import GhostTrainer
from tf_trainers.trainers.poca.trainer import POCATrainer
from tf_trainers.trainers.ppo.trainer import PPOTrainer
from tf_trainers.trainers.rl_trainer import RLTrainer
from tf_trainers.trainers.sac.trainer import SACTrainer
from tf_trainers.trainers.trainer import Trainer, TrainerContext

logger = logging.getLogger(__name__)

TRAINERS: dict[TrainerType, type[RLTrainer]] = {
    TrainerType.PPO: PPOTrainer,
    TrainerType.SAC: SACTrainer,
    TrainerType.POCA: POCATrainer,
}


class TrainerFactory:
    def __init__(self, trainer_classes: Mapping[str, type[RLTrainer]] | None = None) -> None:
        """trainer_classes: replacements for the built-in trainers, by `trainer_type`."""
        self._classes = TRAINERS | {TrainerType(kind): cls for kind, cls in (trainer_classes or {}).items()}
        self.ghost_controller = GhostController()

    def generate(
        self, behavior_name: str, spec: BehaviorSpec, settings: TrainerSettings, context: TrainerContext
    ) -> Trainer:
        trainer = self._classes[settings.trainer_type](behavior_name, spec, settings, context)
        if context.training:
            check_exportable(trainer.policy.architecture, context.package)
        if trainer.should_still_train and settings.network_settings.deterministic:
            logger.warning("%s trains with deterministic actions, so it explores nothing.", behavior_name)
        return GhostTrainer(trainer, self.ghost_controller) if trainer.settings.self_play else trainer
