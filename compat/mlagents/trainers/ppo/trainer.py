from mlagents.trainers.buffer import AgentBuffer
from mlagents.trainers.conversion import to_buffer
from mlagents.trainers.ppo.optimizer_tf import PPOOptimizer
from mlagents.trainers.trainer.rl_trainer import RLTrainer
from mlagents.trainers.trainer.trainer_utils import discount_rewards, get_gae
from mlagents_envs.old_names import with_old_names
from tf_trainers.experience.steps import concatenate
from tf_trainers.trainers.ppo import trainer as core

__all__ = ["PPOOptimizer", "PPOTrainer", "discount_rewards", "get_gae"]


@with_old_names
class PPOTrainer(RLTrainer):
    CORE = core.PPOTrainer
    __init__ = RLTrainer.__init__  # Its own, for `with_old_names` to give the old keyword.

    def create_ppo_optimizer(self) -> PPOOptimizer:
        return PPOOptimizer(self.policy, self.trainer_settings)

    def _create_optimizer(self) -> PPOOptimizer:
        return self.create_ppo_optimizer()

    @property
    def update_buffer(self) -> AgentBuffer:
        """A copy of the steps that wait for the next update."""
        waiting = self.core.buffer
        return to_buffer(concatenate(waiting), self.policy.channels_first) if waiting else AgentBuffer()
