from typing import Any

from mlagents.trainers.exception import UnityTrainerException
from mlagents.trainers.poca.optimizer_tf import POCAOptimizer
from mlagents.trainers.trainer.rl_trainer import RLTrainer
from tf_trainers.trainers.poca import trainer as core


class POCATrainer(RLTrainer):
    CORE = core.POCATrainer

    def create_poca_optimizer(self) -> POCAOptimizer:
        return POCAOptimizer(self.policy, self.trainer_settings)

    def _create_optimizer(self) -> POCAOptimizer:
        return self.create_poca_optimizer()

    def subscribe_trajectory_queue(self, trajectory_queue: Any) -> None:
        raise UnityTrainerException(
            "A Trajectory does not hold an agent's groupmates, so POCA cannot learn from one. "
            "Give the game to SimpleEnvManager and TrainerController."
        )
