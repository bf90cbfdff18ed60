"""PPO's critic, and its gradient steps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tf_trainers.experience.steps import Column, Steps, take
from tf_trainers.graph.descent import Descent, GradientSteps, masked_mean
from tf_trainers.graph.tensorflow import Tensor, tf
from tf_trainers.policy.networks import Critic
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.policy.unroll import Unroller
from tf_trainers.settings import PPOSettings, TrainerSettings
from tf_trainers.trainers.optimizer import TFOptimizer, scheduled
from tf_trainers.trainers.ppo.losses import clipped_policy_loss, value_loss


class Rollout(NamedTuple):
    """Steps, with what the critic made of them before the update."""

    steps: Steps
    advantage: Column  # [N]
    returns: Column  # [N, signals]
    critic_memory: Column  # [N, memory size], going into each row


class PPOOptimizer(TFOptimizer):
    def __init__(self, policy: TFPolicy, settings: TrainerSettings) -> None:
        super().__init__(policy, settings)
        assert isinstance(settings.hyperparameters, PPOSettings)
        self.hyperparameters = settings.hyperparameters
        with self.session.building():
            self.epsilon = self.session.add_knob("epsilon", self.hyperparameters.epsilon)
            self.beta = self.session.add_knob("beta", self.hyperparameters.beta)
            self.critic = self.create_critic()
            self.tf_optimizer_op = self.create_optimizer_op(self.learning_rate)
            self._descent = Descent(self.tf_optimizer_op, [*policy.actor.variables, *self.critic.variables])
        self.unroll_critic = Unroller(policy, self.critic, self.critic.memory_size, self.sequence_length)
        self.gradient_steps = GradientSteps(self.session, self._gradient_step, policy.compiled)

    def create_critic(self) -> Critic:
        plan, networks = self.policy.architecture.critic, self.policy.networks
        body = networks.body(plan, "critic") if plan else self.policy.actor.body
        return Critic(networks, body, list(self.reward_signals))

    def critic_inputs(self, steps: Steps) -> tuple[Column, ...]:
        return steps.obs

    def expect_new_shapes(self) -> None:
        self.unroll_critic.expect_new_shapes()
        self.gradient_steps = GradientSteps(self.session, self._gradient_step, self.policy.compiled)

    def update(self, rollout: Rollout, batches: np.ndarray, step: int) -> dict[str, float]:
        """A gradient step on each minibatch of row numbers [steps, B]."""
        settings, progress = self.hyperparameters, self.progress(step)
        epsilon = scheduled(settings.epsilon_schedule, settings.epsilon, 0.1, progress)
        beta = scheduled(settings.beta_schedule, settings.beta, 1e-5, progress)
        self.session.write({"epsilon": epsilon, "beta": beta})
        stats = self.set_learning_rate(step) | {"Policy/Epsilon": epsilon, "Policy/Beta": beta}
        return stats | self.gradient_steps(lambda rows: take(rollout, rows), batches)

    def _gradient_step(self, batch: Rollout) -> dict[str, Tensor]:
        steps, actor = batch.steps, self.policy.actor
        features, _ = actor.body(steps.obs, steps.memory, self.sequence_length)
        distribution = actor.heads(features, steps.allowed)
        log_ratio = tf.reduce_sum(distribution.log_prob(steps.unsquashed, steps.discrete) - steps.log_prob, axis=1)
        policy = clipped_policy_loss(log_ratio, batch.advantage, steps.acted, self.epsilon)
        value, stats = self.critic_loss(batch, features)
        self._descent.minimize(policy + 0.5 * value - self.beta * masked_mean(distribution.entropy(), steps.acted))
        # The original charts the size of the policy loss, and users compare with its curves.
        return {"Losses/Policy Loss": tf.abs(policy)} | stats

    def critic_loss(self, batch: Rollout, actor_features: Sequence[Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss, and statistics by tag."""
        features = actor_features
        if self.critic.body is not self.policy.actor.body:
            features, _ = self.critic.body(batch.steps.obs, batch.critic_memory, self.sequence_length)
        loss = value_loss(self.critic.heads(features), batch.returns, batch.steps.acted)
        return loss, {"Losses/Value Loss": loss}
