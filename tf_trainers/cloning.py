"""Behavioral cloning: after each update of any algorithm, the actor is also trained to act as the expert did."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tf_trainers.experience.sequences import Sequences, minibatches
from tf_trainers.experience.steps import Column, Ending, Steps
from tf_trainers.graph.descent import Descent, GradientSteps, OptimizerFactory, masked_mean
from tf_trainers.graph.tensorflow import Tensor, tf
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.policy.unroll import Unroller
from tf_trainers.settings import BehavioralCloningSettings, HyperparamSettings, SACSettings

_LOSS = "Losses/Pretraining Loss"
_RATE = "cloning/learning_rate"
_DEFAULT_EPOCHS = 3


class Examples(NamedTuple):
    expert: Steps
    noise: Column  # [N, continuous], standard normal


class BCModule:
    """Made while the policy's session is building."""

    def __init__(
        self,
        policy: TFPolicy,
        settings: BehavioralCloningSettings,
        hyperparameters: HyperparamSettings,
        sequence_length: int,
        create_optimizer_op: OptimizerFactory,
    ) -> None:
        self._policy, self._length = policy, sequence_length
        self._start_rate, self._fade_steps = hyperparameters.learning_rate * settings.strength, settings.steps
        self._rng = policy.spawn_rng()
        demos = policy.demonstrations.load(settings.demo_path)
        self._demos = demos._replace(
            memory=np.zeros((demos.rows, policy.actor.memory_size), np.float32),
            ending=np.where(demos.acted, Ending.NONE, Ending.DONE),  # Each segment is a whole episode.
        )
        self._sequences = Sequences.cut(demos, sequence_length).rows(sequence_length)
        self._batch_size = settings.batch_size or hyperparameters.batch_size
        self._unseen = self._shuffled()  # What is left of this pass over the demonstrations.

        # SAC updates every few steps, too often for whole epochs.
        self._steps_per_update = hyperparameters.steps_per_update if isinstance(hyperparameters, SACSettings) else None
        self._last_step: int | None = None
        whole_pass, batch_rows = self._unseen.shape
        samples = settings.samples_per_update or (batch_rows if self._steps_per_update else self._unseen.size)
        per_epoch = min(max(samples // batch_rows, 1), whole_pass)
        self.batches_per_update = per_epoch * (settings.num_epoch or _DEFAULT_EPOCHS)

        rate = policy.session.add_knob(_RATE, self._start_rate)
        self._descent = Descent(create_optimizer_op(rate, name="bc_adam"), policy.actor.variables, scope="cloning")
        self._gradient_steps = GradientSteps(policy.session, self._gradient_step, policy.compiled)
        self._unroll = Unroller(policy, self._remember, policy.actor.memory_size, sequence_length)
        starts_mid_episode = len(self._sequences) > len(demos.segments()[0])
        has_past = starts_mid_episode or bool(policy.actor.body.remembered)  # Previous actions travel in the memory.
        self._needs_memories = self._memories_stale = policy.actor.memory_size > 0 and has_past

    def learning_rate(self, step: int) -> float:
        return self._start_rate * (max(1 - step / self._fade_steps, 0) if self._fade_steps else 1)

    def update(self, step: int) -> dict[str, float]:
        """Follows the policy's updates up to this step. Returns statistics by tag."""
        if not (rate := self.learning_rate(step)):
            return {_LOSS: 0.0}
        self._policy.session.write({_RATE: rate})
        if self._memories_stale:
            self._demos.memory[:] = self._unroll(self._demos, self._demos.obs)[1]
            self._memories_stale = False
        return self._gradient_steps(self._examples, self._take(self.batches_per_update * self._updates_until(step)))

    def _updates_until(self, step: int) -> int:
        """How many the algorithm has made since the last call."""
        last, self._last_step = self._last_step, step
        if last is None or not self._steps_per_update:
            return 1
        return max(int(step // self._steps_per_update - last // self._steps_per_update), 1)

    def _take(self, count: int) -> np.ndarray:
        """The next minibatches. Each update goes on where the last stopped, so every step has its turn."""
        parts = []
        while count > len(self._unseen):
            parts.append(self._unseen)
            count -= len(self._unseen)
            self._unseen = self._shuffled()
            self._memories_stale = self._needs_memories  # Renewed once a pass, which bounds their cost.
        last, self._unseen = self._unseen[:count], self._unseen[count:]
        return np.concatenate([*parts, last])

    def _shuffled(self) -> np.ndarray:
        return minibatches(self._sequences, self._batch_size, 1, self._rng)

    def _examples(self, rows: np.ndarray) -> Examples:
        expert = self._demos.take(rows)
        return Examples(expert, self._rng.standard_normal(expert.continuous.shape, np.float32))

    def _remember(self, obs: Sequence[Tensor], memory: Tensor, length: int) -> tuple[Tensor, Tensor]:
        _, memory = self._policy.actor.body(obs, memory, length)
        return memory[:, :0], memory

    def _gradient_step(self, examples: Examples) -> dict[str, Tensor]:
        expert, actor, actions = examples.expert, self._policy.actor, self._policy.spec.actions
        distribution, _ = actor(expert.obs, expert.allowed, expert.memory, self._length)
        errors = []
        if actions.continuous:
            # A drawn action rather than the mean, so that the spread narrows too.
            action = actor.squash(distribution.gaussian(examples.noise))
            errors.append(tf.reduce_mean(tf.square(action - expert.continuous), axis=1))
        if actions.branches:
            log_prob = distribution.log_prob(expert.unsquashed, expert.discrete)[:, actions.continuous :]
            errors.append(-tf.reduce_sum(log_prob, axis=1) / actions.choices)
        loss = masked_mean(tf.add_n(errors), expert.acted)
        self._descent.minimize(loss)
        return {_LOSS: loss}
