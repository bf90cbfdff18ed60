"""POCA's gradient steps are PPO's, with a critic of the whole group and a loss for its baseline."""

from collections.abc import Sequence

import numpy as np

from tf_trainers.experience.steps import Column, Steps
from tf_trainers.graph.tensorflow import Tensor, tf
from tf_trainers.policy.networks import Critic
from tf_trainers.trainers.poca.networks import MOST_MEMBERS, Group, GroupCritic
from tf_trainers.trainers.ppo.losses import value_loss
from tf_trainers.trainers.ppo.optimizer_tf import VALUE_WEIGHT, CriticRollout, Loss, PPOOptimizer


class POCAOptimizer(PPOOptimizer):
    def create_critic(self) -> Critic:
        architecture = self.policy.architecture
        return GroupCritic(self.policy.networks, architecture.critic or architecture.actor, list(self.reward_signals))

    def critic_inputs(self, steps: Steps) -> tuple[Column, ...]:
        return tuple(tf.nest.flatten(Group.of(steps)))

    def estimate(self, steps: Steps) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Values and baselines, each [N, signals], and the critic's memory going into each row."""
        members = 1 + steps.mates.present[steps.acted].sum(axis=1).max()
        self.session.write({MOST_MEMBERS: max(members, self.session.read([MOST_MEMBERS])[MOST_MEMBERS])})
        estimates, memory = self.unroll_critic(steps, self.critic_inputs(steps))
        values, baselines = np.hsplit(estimates, 2)
        return values, baselines, memory

    def critic_loss(self, batch: CriticRollout, actor_features: Sequence[Tensor] = ()) -> Loss:
        estimates, _ = self.critic(batch.inputs, batch.memory, self.sequence_length)
        value, baseline = (value_loss(each, batch.returns, batch.acted) for each in tf.split(estimates, 2, 1))
        stats = {"Losses/Value Loss": value, "Losses/Baseline Loss": baseline}
        return Loss(VALUE_WEIGHT * (value + 0.5 * baseline), stats)
