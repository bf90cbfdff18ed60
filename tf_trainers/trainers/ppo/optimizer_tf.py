"""PPO's critic, and its gradient steps."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tf_trainers.experience.steps import Column, Steps, take
from tf_trainers.graph.descent import Descent, GradientSteps, Step, masked_mean, share_step_count
from tf_trainers.graph.tensorflow import Tensor, tf
from tf_trainers.policy.networks import Critic
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.policy.unroll import Unroller
from tf_trainers.settings import PPOSettings, TrainerSettings
from tf_trainers.trainers.optimizer import TFOptimizer, scheduled
from tf_trainers.trainers.ppo.losses import clipped_policy_loss, value_loss

VALUE_WEIGHT = 0.5  # Of the critic's loss, beside the actor's.
# From this many outputs of a layer for one minibatch, one network fills the cores. Two at once would only take memory.
_LARGE_LAYER = 1 << 19


class Rollout(NamedTuple):
    """Steps, with what the critic made of them before the update."""

    steps: Steps
    advantage: Column  # [N]
    returns: Column  # [N, signals]
    critic_memory: Column  # [N, memory size], going into each row


class Loss(NamedTuple):
    total: Tensor
    stats: dict[str, Tensor]  # By tag.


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
            self._steps = self._create_steps()
        self.unroll_critic = Unroller(policy, self.critic, self.critic.memory_size, self.sequence_length)
        self.expect_new_shapes()

    def create_critic(self) -> Critic:
        plan, networks = self.policy.architecture.critic, self.policy.networks
        body = networks.body(plan, "critic") if plan else self.policy.actor.body
        return Critic(networks, body, list(self.reward_signals))

    def critic_inputs(self, steps: Steps) -> tuple[Column, ...]:
        return steps.obs

    def expect_new_shapes(self) -> None:
        self.unroll_critic.expect_new_shapes()
        core_each = len(self._steps) > 1 and self.policy.placement.core_each
        self.gradient_steps = [
            GradientSteps(self.session, step, self.policy.compiled, core_each) for step in self._steps
        ]

    def update(self, rollout: Rollout, batches: np.ndarray, step: int) -> dict[str, float]:
        """A gradient step on each minibatch of row numbers [steps, B]."""
        settings, progress = self.hyperparameters, self.progress(step)
        epsilon = scheduled(settings.epsilon_schedule, settings.epsilon, 0.1, progress)
        beta = scheduled(settings.beta_schedule, settings.beta, 1e-5, progress)
        self.session.write({"epsilon": epsilon, "beta": beta})
        stats = self.set_learning_rate(step) | {"Policy/Epsilon": epsilon, "Policy/Beta": beta}
        for new in self.train(partial(take, rollout), batches):
            stats |= new
        return stats

    def train(self, gather: Callable[[np.ndarray], Rollout], batches: np.ndarray) -> list[dict[str, float]]:
        """The statistics of each of `gradient_steps`."""
        if len(self.gradient_steps) > 1:
            self._copy_step_count()
        layer_size = batches.shape[1] * self.policy.architecture.actor.width
        if layer_size >= _LARGE_LAYER and not self.policy.placement.core_each:
            return [steps(gather, batches) for steps in self.gradient_steps]
        return self.session.side_by_side(lambda steps: steps(gather, batches), self.gradient_steps)

    def _create_steps(self) -> list[Step]:
        """One for the actor and one for the critic, which can run side by side, where that gives the same result."""
        actor, critic = self.policy.actor, self.critic
        # A user's optimizer may tie the gradients together, as one that clips their joint norm does.
        if critic.body is actor.body or not self.uses_plain_adam:
            descent = Descent(self.tf_optimizer_op, [*actor.variables, *critic.variables])
            return [partial(_step, descent, self._joint_loss)]
        actor_descent = Descent(self.tf_optimizer_op, actor.variables)
        critic_adam = self.create_optimizer_op(self.learning_rate)
        critic_descent = Descent(critic_adam, critic.variables, "critic_optimizer")
        self._copy_step_count = share_step_count(self.session, self.tf_optimizer_op, critic_adam)
        return [partial(_step, actor_descent, self._actor_loss), partial(_step, critic_descent, self.critic_loss)]

    def _joint_loss(self, batch: Rollout) -> Loss:
        features = self._features(batch)
        actor, critic = self._actor_loss(batch, features), self.critic_loss(batch, features)
        return Loss(actor.total + critic.total, actor.stats | critic.stats)

    def _features(self, batch: Rollout) -> list[Tensor]:
        return self.policy.actor.body(batch.steps.obs, batch.steps.memory, self.sequence_length)[0]

    def _actor_loss(self, batch: Rollout, features: Sequence[Tensor] = ()) -> Loss:
        steps = batch.steps
        distribution = self.policy.actor.heads(features or self._features(batch), steps.allowed)
        log_ratio = distribution.log_prob(steps.unsquashed, steps.discrete) - steps.log_prob
        policy = clipped_policy_loss(log_ratio, batch.advantage, steps.acted, self.epsilon)
        entropy = masked_mean(distribution.entropy(), steps.acted)
        # The original charts the size of the policy loss for one part, and users compare with its curves.
        return Loss(policy - self.beta * entropy, {"Losses/Policy Loss": tf.abs(policy) / log_ratio.shape[1]})

    def critic_loss(self, batch: Rollout, actor_features: Sequence[Tensor] = ()) -> Loss:
        features = actor_features
        if self.critic.body is not self.policy.actor.body:
            features, _ = self.critic.body(batch.steps.obs, batch.critic_memory, self.sequence_length)
        value = value_loss(self.critic.heads(features), batch.returns, batch.steps.acted)
        return Loss(VALUE_WEIGHT * value, {"Losses/Value Loss": value})


def _step(descent: Descent, loss_of: Callable[[Rollout], Loss], batch: Rollout) -> dict[str, Tensor]:
    loss = loss_of(batch)
    descent.minimize(loss.total)
    return loss.stats
