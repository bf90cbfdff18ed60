import numpy as np

from mlagents.trainers.buffer import AgentBuffer
from mlagents.trainers.conversion import read_field
from mlagents.trainers.optimizer.tf_optimizer import TFOptimizer
from mlagents.trainers.policy.tf_policy import TFPolicy
from mlagents_envs.old_names import with_old_names
from tf_trainers.experience.steps import Steps
from tf_trainers.settings import TrainerSettings
from tf_trainers.trainers.ppo import optimizer_tf as core


@with_old_names
class PPOOptimizer(TFOptimizer):
    CORE = core.PPOOptimizer

    def __init__(self, policy: TFPolicy, trainer_params: TrainerSettings) -> None:
        super().__init__(policy, trainer_params)
        self.tf_optimizer_op = self.core.tf_optimizer_op

    def update(self, batch: AgentBuffer, num_sequences: int) -> dict[str, float]:
        """One gradient step. The batch also holds `advantages`, and `<signal>_returns` for each reward signal."""
        steps, rows = self.policy.to_steps(batch)
        widths = (), (len(self.reward_signals),), (self.core.critic.memory_size,)
        rollout = core.Rollout(steps, *(np.zeros((steps.rows, *width), np.float32) for width in widths))
        rollout.advantage[rows] = read_field(batch, "advantages")
        rollout.returns[rows] = np.stack([read_field(batch, f"{name}_returns") for name in self.reward_signals], axis=1)
        self.core.expect_single_steps()
        stats = self.core.update(rollout, rows[None], self.policy.get_current_step())
        for signal in self.core.reward_signals.values():
            stats |= signal.update(steps, rows[None])
        return stats

    def _values(self, steps: Steps) -> np.ndarray:
        return self.core.unroll_critic(steps, steps.obs)[0]
