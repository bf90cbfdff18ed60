"""Curiosity (Pathak et al. 2017): a reward for steps whose outcome the agent cannot yet predict."""

import attrs
import numpy as np

from tf_trainers.experience.steps import Steps
from tf_trainers.graph.body import BodyPlan
from tf_trainers.graph.descent import masked_mean
from tf_trainers.graph.layers import dense, swish, width
from tf_trainers.graph.tensorflow import Tensor, tf
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.rewards.learned import LearnedRewardSignal, Transitions, encode, stacked

_MODEL_WIDTH = 256
_FORWARD_WEIGHT, _INVERSE_WEIGHT = 2.0, 8.0


class CuriosityRewardSignal(LearnedRewardSignal):
    title, key = "Curiosity", "curiosity"
    reads_next_obs = True
    stops_at_done = False  # Or the agent would shun every ending, the goal included, to go on collecting it.

    def adapt_plan(self, plan: BodyPlan, layers: int) -> BodyPlan:
        """Each input has features of its own. A camera's convolutions count as its first layer."""
        if plan.hypernetwork:  # The goal acts on the trunk, so that stays.
            return plan
        return attrs.evolve(plan, camera_layers=max(layers - 1, 1), vector_layers=layers, trunk_layers=0)

    def create_variables(self, policy: TFPolicy, inputs: Transitions) -> list[tf.Variable]:
        return self.weights.create(lambda: self._errors(inputs, *[encode(self.body, inputs.obs)] * 2))

    def rewards(self, steps: Steps, rows: np.ndarray) -> np.ndarray:
        return super().rewards(steps, rows).clip(0, 1)

    def reward_graph(self, batch: Transitions) -> Tensor:
        return self._forward_error(batch, *self._features(batch))

    def gradient_step(self, batch: Transitions) -> dict[str, Tensor]:
        forward, inverse = (masked_mean(error, batch.acted) for error in self._errors(batch, *self._features(batch)))
        self.descent.minimize(_FORWARD_WEIGHT * forward + _INVERSE_WEIGHT * inverse)
        return {"Losses/Curiosity Forward Loss": forward, "Losses/Curiosity Inverse Loss": inverse}

    def _features(self, batch: Transitions) -> list[Tensor]:
        """Before the action, and after it."""
        return tf.split(encode(self.body, stacked(batch.obs, batch.next_obs)), 2)

    def _errors(self, batch: Transitions, before: Tensor, after: Tensor) -> tuple[Tensor, Tensor]:
        return self._forward_error(batch, before, after), self._inverse_error(batch, before, after)

    def _forward_error(self, batch: Transitions, before: Tensor, after: Tensor) -> Tensor:
        """[N]: how badly the next features are predicted."""
        inputs = tf.concat([before, self.action_vector(batch)], axis=1)
        hidden = swish(dense(self.weights / "forward/hidden", [inputs], _MODEL_WIDTH))
        predicted = dense(self.weights / "forward/features", [hidden], width(after))
        return 0.5 * tf.reduce_sum(tf.square(predicted - after), axis=1)

    def _inverse_error(self, batch: Transitions, before: Tensor, after: Tensor) -> Tensor:
        """[N]: how badly the action is told from its effect. It keeps the features on what actions can change."""
        weights = self.weights / "inverse"
        hidden = [swish(dense(weights / "hidden", [tf.concat([before, after], axis=1)], _MODEL_WIDTH))]
        errors = []
        if self.actions.continuous:
            guess = dense(weights / "continuous", hidden, self.actions.continuous)
            errors.append(tf.square(guess - batch.continuous))
        for branch, size in enumerate(self.actions.branches):
            logits = dense(weights / f"branch_{branch}", hidden, size)
            errors.append(-tf.one_hot(batch.discrete[:, branch], size) * tf.nn.log_softmax(logits))
        return tf.reduce_sum(tf.concat(errors, axis=1), axis=1)
