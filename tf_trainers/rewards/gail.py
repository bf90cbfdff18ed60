"""GAIL (Ho and Ermon 2016): a reward for steps that a discriminator takes for the expert's."""

from typing import NamedTuple

import attrs
import numpy as np

from tf_trainers.experience.steps import Column, Steps
from tf_trainers.graph.body import BodyPlan
from tf_trainers.graph.descent import OptimizerFactory, masked_mean
from tf_trainers.graph.hypernetwork import conditioned_dense
from tf_trainers.graph.layers import dense, fan_in, swish, width
from tf_trainers.graph.tensorflow import Tensor, tf
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.rewards.learned import LearnedRewardSignal, Transitions, stacked
from tf_trainers.settings import GAILSettings

_EPSILON = 1e-7
_PENALTY_WEIGHT = 10.0
# VAIL's bottleneck (Peng et al. 2018).
_CODE_SIZE = 128
_INFORMATION_LIMIT = 0.5
_BETA_STEP = 5e-4


class Comparison(NamedTuple):
    """The policy's steps, each beside one of the expert's, and the random numbers to train on them."""

    policy: Transitions
    expert: Transitions
    blend: Column  # [N, inputs] between 0 and 1
    noise: Column  # [N, 3, code size] for the policy's step, the expert's and their blend; empty without VAIL


class GAILRewardSignal(LearnedRewardSignal):
    title, key = "GAIL", "gail"

    def __init__(self, policy: TFPolicy, settings: GAILSettings, create_optimizer_op: OptimizerFactory) -> None:
        self._demos = policy.demonstrations.load(settings.demo_path)
        self._expert_rows = np.flatnonzero(self._demos.acted)
        self._use_actions, self._use_vail = settings.use_actions, settings.use_vail
        self._rng = policy.spawn_rng()
        self._root = policy.networks.weights  # The discriminator keeps the names that it has in old checkpoints.
        super().__init__(policy, settings, create_optimizer_op)

    def adapt_plan(self, plan: BodyPlan, layers: int) -> BodyPlan:
        """The trunk is the discriminator's, which also sees the action."""
        return attrs.evolve(plan, camera_layers=1, vector_layers=0, trunk_layers=layers)

    def create_variables(self, policy: TFPolicy, inputs: Transitions) -> list[tf.Variable]:
        def first_call() -> None:
            seen = self._inputs(inputs)
            self._input_size = width(seen)
            self._discriminate(seen)
            if self._use_vail:
                self._sigma = policy.session.add_variable("gail_sigma_vail", np.ones(_CODE_SIZE, np.float32))
                self._beta = policy.session.add_variable("gail_beta", np.array(1, np.float32), trainable=False)

        return self.weights.create(first_call)

    def reward_graph(self, batch: Transitions) -> Tensor:
        logit, _ = self._discriminate(self._inputs(batch))
        return -tf.math.log(tf.sigmoid(-logit) + _EPSILON)

    def training_data(self, steps: Steps, rows: np.ndarray) -> Comparison:
        count, rng = len(rows), self._rng
        return Comparison(
            self.transitions(steps, rows),
            self.transitions(self._demos, rng.choice(self._expert_rows, count)),
            rng.random((count, self._input_size), np.float32),
            rng.standard_normal((count, 3, _CODE_SIZE if self._use_vail else 0), np.float32),
        )

    def gradient_step(self, batch: Comparison) -> dict[str, Tensor]:
        valid = batch.policy.acted
        inputs = self._inputs(stacked(batch.policy, batch.expert))
        logits, codes = self._discriminate(inputs, stacked(batch.noise[:, 0], batch.noise[:, 1]))
        policy, expert = tf.split(logits, 2)
        policy_inputs, expert_inputs = tf.split(inputs, 2)
        blended = policy_inputs + batch.blend * (expert_inputs - policy_inputs)
        penalty = _PENALTY_WEIGHT * masked_mean(self._gradient_penalty(blended, batch.noise[:, 2]), valid)
        loss = masked_mean(tf.nn.softplus(policy) + tf.nn.softplus(-expert), valid) + penalty
        stats = {
            "Policy/GAIL Policy Estimate": masked_mean(tf.sigmoid(policy), valid),
            "Policy/GAIL Expert Estimate": masked_mean(tf.sigmoid(expert), valid),
            "Policy/GAIL Grad Mag Loss": penalty,
        }
        if self._use_vail:
            information = masked_mean(tf.add(*tf.split(_divergence_from_normal(codes, self._sigma), 2)), valid)
            excess = information - _INFORMATION_LIMIT
            loss += self._beta * excess
        self.descent.minimize(loss)
        if self._use_vail:
            beta = tf.maximum(self._beta + _BETA_STEP * excess, _EPSILON)
            self._beta.assign(beta)
            stats |= {"Losses/GAIL KL Loss": information, "Policy/GAIL Beta": beta}
        return stats | {"Losses/GAIL Loss": loss}

    def _inputs(self, batch: Transitions) -> Tensor:
        parts = self.body.encode(batch.obs)
        self._part_sizes, features = [*map(width, parts)], tf.concat(parts, axis=1)
        if not self._use_actions:
            return features
        return tf.concat([features, self.action_vector(batch), tf.cast(batch.done, tf.float32)[:, None]], axis=1)

    def _discriminate(self, inputs: Tensor, noise: Tensor = None) -> tuple[Tensor, Tensor]:
        """The log-odds [N] that each step is the expert's, and the code that they rest on, before any noise."""
        weights, code = self._root / "GAIL_model", inputs
        layers, units = self.body.plan.trunk_layers, self.body.plan.width
        for layer in range(1, layers + 1):
            scope = weights / f"gail_d_hidden_{layer}"
            if layer == layers and self.body.plan.hypernetwork:
                goal = self.body.goal(tf.split(inputs[:, : sum(self._part_sizes)], self._part_sizes, axis=1))
                code = swish(conditioned_dense(scope, [code], goal, units))
            else:
                code = swish(dense(scope, [code], units))
        if self._use_vail:
            code = dense(weights / "gail_z_mean", [code], _CODE_SIZE, fan_in(0.01))
        drawn = code + self._sigma * noise if self._use_vail and noise is not None else code
        return dense(weights / "gail_d_estimate", [drawn], 1)[:, 0], code

    def _gradient_penalty(self, inputs: Tensor, noise: Tensor) -> Tensor:
        """[N]: holds the estimate's slope near 1 between the policy and the expert (Gulrajani et al. 2017)."""
        (slope,) = tf.gradients(tf.sigmoid(self._discriminate(inputs, noise)[0]), inputs)
        return tf.square(tf.sqrt(tf.reduce_sum(tf.square(slope), axis=1) + _EPSILON) - 1)


def _divergence_from_normal(mean: Tensor, sigma: Tensor) -> Tensor:
    """[N]: the KL divergence of Gaussians, with mean [N, size] and sigma [size], from the standard one."""
    variance = tf.square(sigma)
    return 0.5 * tf.reduce_sum(tf.square(mean) + variance - tf.math.log(variance + _EPSILON) - 1, axis=1)
