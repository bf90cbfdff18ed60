from collections.abc import Mapping

import numpy as np

from mlagents.trainers.buffer import AgentBuffer
from mlagents.trainers.optimizer.tf_optimizer import TFOptimizer
from tf_trainers.experience.replay import Experience
from tf_trainers.experience.steps import Steps
from tf_trainers.trainers.sac import optimizer_tf as core


class SACOptimizer(TFOptimizer):
    CORE = core.SACOptimizer

    def update(self, batch: AgentBuffer, num_sequences: int) -> dict[str, float]:
        """One gradient step. The reward signals score the batch themselves."""
        steps, rows = self.policy.to_steps(batch)
        memory = np.zeros((steps.rows, self.core.critics.memory_size), np.float32)
        return self.core.update(Experience(steps, memory), rows[None], self.policy.get_current_step())

    def update_reward_signals(
        self, reward_signal_minibatches: Mapping[str, AgentBuffer], num_sequences: int
    ) -> dict[str, float]:
        stats: dict[str, float] = {}
        for name, batch in reward_signal_minibatches.items():
            stats |= self.reward_signals[name].update(batch)
        return stats

    def _values(self, steps: Steps) -> np.ndarray:
        return self.core.unroll_critics(steps, (steps.continuous, *steps.obs))[0]
