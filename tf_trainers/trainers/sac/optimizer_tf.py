"""SAC's gradient step: the actor, the critics, the entropy coefficients and the target network, in one graph."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tf_trainers.experience.replay import Experience
from tf_trainers.experience.steps import Column, Steps, take
from tf_trainers.graph.descent import Descent, GradientSteps, masked_mean
from tf_trainers.graph.tensorflow import Tensor, tf
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.policy.unroll import Unroller
from tf_trainers.settings import SACSettings, TrainerSettings
from tf_trainers.trainers.optimizer import TFOptimizer
from tf_trainers.trainers.sac import losses
from tf_trainers.trainers.sac.networks import Critics


class ReplaySample(NamedTuple):
    """Sampled rows of the replay buffer, with all that a gradient step needs besides."""

    steps: Steps
    critic_memory: Column  # [N, memory size], going into each row
    next_obs: tuple[Column, ...]
    next_critic_memory: Column
    rewards: Column  # [N, signals]
    noise: Column  # [N, continuous], for the actor's new draw


class SACOptimizer(TFOptimizer):
    def __init__(self, policy: TFPolicy, settings: TrainerSettings) -> None:
        super().__init__(policy, settings)
        assert isinstance(settings.hyperparameters, SACSettings) and policy.architecture.critic
        self.hyperparameters = settings.hyperparameters
        self._actions = actions = policy.spec.actions
        self._rng = policy.spawn_rng()
        shape = (bool(actions.continuous) + len(actions.branches),) if actions.branches else ()
        initial = np.full(shape, math.log(self.hyperparameters.init_entcoef), np.float32)
        with self.session.building():
            self.critics = Critics(
                policy.networks,
                policy.architecture.critic,
                list(self.reward_signals),
                policy.architecture.q_shares_encoders,
            )
            self.log_ent_coef = self.session.add_variable("log_ent_coef", initial)
            self._actor_descent = self._descent("sac_policy_opt", policy.actor.variables)
            self._entropy_descent = self._descent("sac_entropy_opt", [self.log_ent_coef])
            self._critic_descent = self._descent("sac_value_opt", self.critics.variables)
        weights = self.session.read()
        self.session.write({copy.op.name: weights[source.op.name] for copy, source in self.critics.target_pairs})
        self.unroll_critics = Unroller(policy, self._remember, self.critics.memory_size, self.sequence_length)
        self.gradient_steps = GradientSteps(self.session, self._gradient_step, policy.compiled)

    def prepare_critic_memory(self, steps: Steps, sequences: int) -> None:
        """Compiles in the background for that many sequences at once, of rows like those of `steps`."""
        if self.critics.memory_size:
            self.unroll_critics.prepare((steps.continuous, *steps.obs), sequences * (self.sequence_length + 1))

    def with_critic_memory(self, steps: Steps) -> Experience:
        """Runs the critics' memory over new steps. Give each segment once, in order."""
        if not self.critics.memory_size:
            return Experience(steps, np.zeros((steps.rows, 0), np.float32))
        return Experience(steps, self.unroll_critics(steps, (steps.continuous, *steps.obs))[1])

    def update(self, replay: Experience, batches: np.ndarray, step: int) -> dict[str, float]:
        """A gradient step on each minibatch of row numbers [steps, B]."""
        return self.set_learning_rate(step) | self.gradient_steps(lambda rows: self._gather(replay, rows), batches)

    def _descent(self, name: str, variables: Sequence[tf.Variable]) -> Descent:
        return Descent(self.create_optimizer_op(self.learning_rate, name=name), variables, name)

    def _remember(self, inputs: Sequence[Tensor], memory: Tensor, length: int) -> tuple[Tensor, Tensor]:
        continuous, *obs = inputs
        estimates = self.critics(obs, continuous, memory, length)
        return estimates.value, estimates.memory

    def _gather(self, replay: Experience, rows: np.ndarray) -> ReplaySample:
        steps = replay.steps
        # Rewards are computed now, because a signal that learns has changed since these steps were played.
        rewards = self.rewards(steps, rows)
        noise = self._rng.standard_normal((len(rows), self._actions.continuous), np.float32)
        following = take((steps.obs, replay.critic_memory), steps.next_rows(rows))
        return ReplaySample(*take(replay, rows), *following, rewards, noise)

    def _gradient_step(self, batch: ReplaySample) -> dict[str, Tensor]:
        steps, actions, length = batch.steps, self._actions, self.sequence_length
        signals, valid = self.reward_signals.values(), batch.steps.acted

        # What the actions that were taken turned out to be worth.
        taken = self.critics(steps.obs, steps.continuous, batch.critic_memory, length)
        next_value = self.critics.target_value(batch.next_obs, batch.next_critic_memory, length)
        target = losses.q_target(
            batch.rewards, next_value, steps.done, [s.gamma for s in signals], [s.stops_at_done for s in signals]
        )
        chosen = [tf.one_hot(steps.discrete[:, branch], size) for branch, size in enumerate(actions.branches)]
        q1_loss, q2_loss = (losses.regression_loss(losses.expected_q(q, chosen), target, valid) for q in taken.q)

        # What the actor would do there now, and what that is worth.
        distribution, _ = self.policy.actor(steps.obs, steps.allowed, steps.memory, length)
        action = self.policy.actor.squash(distribution.gaussian(batch.noise))
        probabilities = [tf.nn.softmax(logits) for logits in distribution.logits]
        q1, q2 = (
            losses.expected_q(q, probabilities)
            for q in self.critics.q_instead(taken, action, batch.critic_memory, length)
        )
        entropy = losses.entropies(distribution, batch.noise)
        log_coefficients = tf.reshape(self.log_ent_coef, [-1])
        coefficients = tf.exp(log_coefficients)
        soft_value = losses.soft_value(q1, q2, losses.entropy_bonus(entropy, coefficients, actions))

        actor_loss = -masked_mean(tf.reduce_mean(soft_value, axis=1), valid)
        critic_loss = q1_loss + q2_loss + losses.regression_loss(taken.value, soft_value, valid)
        wanted_entropy = losses.target_entropies(actions, steps.allowed)
        entropy_loss = losses.coefficient_loss(log_coefficients, entropy, wanted_entropy, valid)
        self._descend(
            (self._actor_descent, actor_loss),
            (self._critic_descent, critic_loss),
            (self._entropy_descent, entropy_loss),
        )
        return {
            "Losses/Policy Loss": actor_loss,
            "Losses/Value Loss": critic_loss,  # With both Q losses, as the original charts it.
            "Losses/Q1 Loss": q1_loss,
            "Losses/Q2 Loss": q2_loss,
            **self._coefficient_stats(coefficients),
            **{
                f"Policy/{s.title} Value Estimate": masked_mean(taken.value[:, n], valid) for n, s in enumerate(signals)
            },
        }

    def _descend(self, *goals: tuple[Descent, Tensor]) -> None:
        """Takes every gradient before any weight moves, and then lets the target network follow V."""
        for descent, gradients in [(descent, descent.gradients(loss)) for descent, loss in goals]:
            descent.apply(gradients)
        for copy, source in self.critics.target_pairs:
            copy.assign_add(self.hyperparameters.tau * (source - copy), read_value=False)

    def _coefficient_stats(self, coefficients: Tensor) -> dict[str, Tensor]:
        stats = {"Policy/Entropy Coeff": tf.reduce_mean(coefficients)}
        if self._actions.continuous and self._actions.branches:
            stats["Policy/Continuous Entropy Coeff"] = coefficients[0]
            stats["Policy/Discrete Entropy Coeff"] = tf.reduce_mean(coefficients[1:])
        return stats
