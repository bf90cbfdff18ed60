"""PPO's critic, and its gradient steps."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np

from tf_trainers.experience.steps import Column, Steps, take
from tf_trainers.graph.aside import StepsAside
from tf_trainers.graph.descent import Descent, GradientSteps, masked_mean
from tf_trainers.graph.tensorflow import Tensor, tf
from tf_trainers.policy.networks import Critic
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.policy.unroll import Unroller
from tf_trainers.settings import PPOSettings, TrainerSettings
from tf_trainers.trainers.optimizer import TFOptimizer, scheduled
from tf_trainers.trainers.ppo.losses import clipped_policy_loss, value_loss

VALUE_WEIGHT = 0.5  # Of the critic's loss, beside the actor's.


class Rollout(NamedTuple):
    """Steps, with what the critic made of them before the update."""

    steps: Steps
    advantage: Column  # [N]
    returns: Column  # [N, signals]
    critic_memory: Column  # [N, memory size], going into each row


class CriticRollout(NamedTuple):
    """The critic's share of a rollout, which is all that stays in memory while it learns during play."""

    inputs: tuple[Column, ...]
    memory: Column
    returns: Column
    acted: Column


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
            self.gradient_steps, self.critic_aside = self._create_steps()
        self.unroll_critic = Unroller(policy, self.critic, self.critic.memory_size, self.sequence_length)

    def create_critic(self) -> Critic:
        plan, networks = self.policy.architecture.critic, self.policy.networks
        body = networks.body(plan, "critic") if plan else self.policy.actor.body
        return Critic(networks, body, list(self.reward_signals))

    def critic_inputs(self, steps: Steps) -> tuple[Column, ...]:
        return steps.obs

    def _critic_share(self, rollout: Rollout) -> CriticRollout:
        steps = rollout.steps
        return CriticRollout(self.critic_inputs(steps), rollout.critic_memory, rollout.returns, steps.acted)

    def _create_steps(self) -> tuple[GradientSteps, StepsAside | None]:
        """The critic's steps are apart from the actor's wherever that gives the same result."""
        session, actor, critic, compiled = self.session, self.policy.actor, self.critic, self.policy.compiled
        # A user's optimizer may tie the gradients together, as one that clips their joint norm does.
        if critic.body is actor.body or not self.uses_plain_adam:
            return self._create_joint_steps(), None
        # One Adam serves both. The critic's steps advance only their own copy of its count.
        of_actor, of_critic = (Descent(self.tf_optimizer_op, network.variables) for network in (actor, critic))
        return (
            GradientSteps(session, partial(_step, of_actor, self._actor_loss), compiled),
            StepsAside(session, partial(_step, of_critic, self.critic_loss), of_critic.state_names(), compiled),
        )

    def _create_joint_steps(self) -> GradientSteps:
        descent = Descent(self.tf_optimizer_op, [*self.policy.actor.variables, *self.critic.variables])
        return GradientSteps(self.session, partial(_step, descent, self._joint_loss), self.policy.compiled)

    def expect_single_steps(self) -> None:
        """From now on actor and critic share each step. For one at a time, that is quicker than copying the critic."""
        if self.critic_aside:
            self.finish_update()
            with self.session.building():
                self.gradient_steps, self.critic_aside = self._create_joint_steps(), None

    def expect_new_shapes(self) -> None:
        self.unroll_critic.expect_new_shapes()
        self.gradient_steps.expect_new_shapes()
        if self.critic_aside:
            self.critic_aside.steps.expect_new_shapes()

    def update(self, rollout: Rollout, batches: np.ndarray, step: int, wait: bool = True) -> dict[str, float]:
        """A gradient step on each minibatch of row numbers [steps, B].

        Without `wait`, the critic's may go on afterwards, and their statistics come from `finish_update`.
        """
        settings, progress = self.hyperparameters, self.progress(step)
        epsilon = scheduled(settings.epsilon_schedule, settings.epsilon, 0.1, progress)
        beta = scheduled(settings.beta_schedule, settings.beta, 1e-5, progress)
        self.session.write({"epsilon": epsilon, "beta": beta})
        stats = self.set_learning_rate(step) | {"Policy/Epsilon": epsilon, "Policy/Beta": beta}
        for_critic = partial(take, self._critic_share(rollout))
        with self.critic_aside.beside(for_critic, batches, wait) if self.critic_aside else nullcontext():
            stats |= self.gradient_steps(partial(take, rollout), batches)
        return (stats | self.finish_update()) if wait else stats

    def finish_update(self) -> dict[str, float]:
        return self.critic_aside.finish() if self.critic_aside else {}

    def _joint_loss(self, batch: Rollout) -> Loss:
        features = self._features(batch)
        actor, critic = self._actor_loss(batch, features), self.critic_loss(self._critic_share(batch), features)
        return Loss(actor.total + critic.total, actor.stats | critic.stats)

    def _features(self, batch: Rollout) -> list[Tensor]:
        body, obs = self.policy.actor.body, batch.steps.obs
        in_halves = self.policy.architecture.has_convolutions and not self.policy.placement.splits_operations
        encoded = _in_halves(body.encode, obs) if in_halves else body.encode(obs)
        return body.think(encoded, batch.steps.memory, self.sequence_length)[0]

    def _actor_loss(self, batch: Rollout, features: Sequence[Tensor] = ()) -> Loss:
        steps = batch.steps
        distribution = self.policy.actor.heads(features or self._features(batch), steps.allowed)
        log_ratio = distribution.log_prob(steps.unsquashed, steps.discrete) - steps.log_prob
        policy = clipped_policy_loss(log_ratio, batch.advantage, steps.acted, self.epsilon)
        entropy = masked_mean(distribution.entropy(), steps.acted)
        # The original charts the size of the policy loss for one part, and users compare with its curves.
        return Loss(policy - self.beta * entropy, {"Losses/Policy Loss": tf.abs(policy) / log_ratio.shape[1]})

    def critic_loss(self, batch: CriticRollout, actor_features: Sequence[Tensor] = ()) -> Loss:
        features = actor_features
        if self.critic.body is not self.policy.actor.body:
            features, _ = self.critic.body(batch.inputs, batch.memory, self.sequence_length)
        value = value_loss(self.critic.heads(features), batch.returns, batch.acted)
        return Loss(VALUE_WEIGHT * value, {"Losses/Value Loss": value})


def _in_halves(encode: Callable[[Sequence[Tensor]], list[Tensor]], obs: Sequence[Tensor]) -> list[Tensor]:
    """`encode(obs)`, as two chains of operations that can run at once."""
    if not (middle := obs[0].shape[0] // 2):
        return encode(obs)
    halves = encode([sensor[:middle] for sensor in obs]), encode([sensor[middle:] for sensor in obs])
    return [tf.concat(parts, axis=0) for parts in zip(*halves, strict=True)]


def _step[Rows](descent: Descent, loss_of: Callable[[Rows], Loss], batch: Rows) -> dict[str, Tensor]:
    loss = loss_of(batch)
    descent.minimize(loss.total)
    return loss.stats
