"""What the signals that train a network have in common."""

import logging
from abc import abstractmethod
from functools import partial
from typing import Any, NamedTuple

import attrs
import numpy as np

from tf_trainers.errors import ConfigError
from tf_trainers.experience.steps import Column, Steps, map_columns, take
from tf_trainers.graph.body import Body, BodyPlan, describe_plan
from tf_trainers.graph.descent import Descent, GradientSteps, OptimizerFactory
from tf_trainers.graph.normalizer import Normalizer
from tf_trainers.graph.rowwise import RowwiseFunction
from tf_trainers.graph.tensorflow import Tensor, tf
from tf_trainers.policy.networks import placeholder
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.rewards.signal import RewardSignal
from tf_trainers.settings.behavior import IntrinsicSettings, NetworkSettings

logger = logging.getLogger(__name__)


class Transitions(NamedTuple):
    """The columns of `Steps` that a signal may read."""

    obs: tuple[Column, ...]
    next_obs: tuple[Column, ...]  # Empty unless the signal asks for it.
    continuous: Column  # As the game received it, which is also how a demonstration records it.
    discrete: Column
    done: Column
    acted: Column


class LearnedRewardSignal(RewardSignal):
    """It scores and trains on single steps, whether or not the policy has memory."""

    key: str  # As under reward_signals. It is also the scope of its variables.
    reads_next_obs = False
    waits_for_training = True  # Its rewards are 0 until its first update, since they would be noise.

    def __init__(self, policy: TFPolicy, settings: IntrinsicSettings, create_optimizer_op: OptimizerFactory) -> None:
        super().__init__(policy, settings, create_optimizer_op)
        session, self.actions = policy.session, policy.spec.actions
        place = f"reward_signals.{self.key}.network_settings"
        for unused in ("memory", "deterministic"):
            if getattr(settings.network_settings, unused):
                logger.warning("%s.%s has no effect, because a reward signal only scores single steps.", place, unused)
        plan = self._choose_plan(policy, attrs.evolve(settings.network_settings, memory=None))
        self.weights = policy.networks.weights / self.key
        self.body = self.create_body(policy, plan, self.key)
        self._layout = self.transitions(Steps.zeros(policy.spec, 1), np.zeros(1, int))
        inputs = map_columns(lambda column: placeholder(*column.shape[1:], dtype=column.dtype), self._layout)
        try:
            variables = self.create_variables(policy, inputs)
        except ConfigError as error:
            raise ConfigError(f"{place}: {error}") from error

        self._trained = session.add_variable(f"{self.key}/trained", np.array(False), trainable=False)
        rate = session.add_knob(f"{self.key}/learning_rate", settings.learning_rate)
        self.descent = Descent(create_optimizer_op(rate), variables, scope=self.key)
        compiled = not attrs.evolve(policy.architecture, actor=plan).has_convolutions
        self._score = RowwiseFunction(session, self._score_graph, compiled)
        self._gradient_steps = GradientSteps(session, self._step_graph, compiled)

    # What a signal provides, or may change.

    def adapt_plan(self, plan: BodyPlan, layers: int) -> BodyPlan:
        """The encoder of observations, from the one that a policy would have with so many `layers`."""
        return plan

    @abstractmethod
    def create_variables(self, policy: TFPolicy, inputs: Transitions) -> list[tf.Variable]:
        """Calls the networks once, on placeholders. Returns the variables to train."""

    @abstractmethod
    def reward_graph(self, batch: Transitions) -> Tensor:
        """[N], unscaled."""

    def training_data(self, steps: Steps, rows: np.ndarray) -> Any:
        """The columns that `gradient_step` gets."""
        return self.transitions(steps, rows)

    @abstractmethod
    def gradient_step(self, batch: Any) -> dict[str, Tensor]:
        """Returns statistics by tag."""

    # What it may use.

    def create_body(self, policy: TFPolicy, plan: BodyPlan, scope: str) -> Body:
        if not (plan.normalize and self.key in policy.architecture.signals):
            return policy.networks.body(plan, scope)
        # In a PyTorch run each network had statistics of its own, which its weights rely on. They stay as they are.
        body = policy.networks.body(attrs.evolve(plan, normalize=False), scope)
        return attrs.evolve(body, plan=plan, normalizer=Normalizer(body.weights, policy.spec))

    def transitions(self, steps: Steps, rows: np.ndarray) -> Transitions:
        obs, *others = take((steps.obs, steps.continuous, steps.discrete, steps.done, steps.acted), rows)
        return Transitions(obs, steps.next_obs(rows) if self.reads_next_obs else (), *others)

    def action_vector(self, batch: Transitions) -> Tensor:
        """[N, continuous + choices], with each branch one-hot."""
        choices = [tf.one_hot(batch.discrete[:, n], size) for n, size in enumerate(self.actions.branches)]
        return tf.concat([batch.continuous, *choices], axis=1)

    # What the trainer calls.

    def evaluate(self, steps: Steps, rows: np.ndarray) -> np.ndarray:
        return self._score(*tf.nest.flatten(self.transitions(steps, rows)))[0]

    def update(self, steps: Steps, batches: np.ndarray) -> dict[str, float]:
        return self._gradient_steps(partial(self.training_data, steps), batches)

    def _choose_plan(self, policy: TFPolicy, settings: NetworkSettings) -> BodyPlan:
        configured = BodyPlan.from_settings(settings, policy.spec)
        if not (imported := policy.architecture.signals.get(self.key)):
            return self.adapt_plan(configured, max(settings.num_layers, 1))
        if (then := describe_plan(imported)) != (now := describe_plan(configured)):
            logger.warning("%s keeps the network that it was trained with (%s), not (%s).", self.key, then, now)
        return imported

    def _score_graph(self, *columns: Tensor) -> list[Tensor]:
        reward = self.reward_graph(tf.nest.pack_sequence_as(self._layout, list(columns)))
        return [tf.where(self._trained, reward, 0.0) if self.waits_for_training else reward]

    def _step_graph(self, batch: Any) -> dict[str, Tensor]:
        self._trained.assign(True)
        return self.gradient_step(batch)


def encode(body: Body, obs: tuple[Tensor, ...]) -> Tensor:
    """[N, features], from a body without memory."""
    return tf.concat(body(obs, memory=None)[0], axis=1)


def stacked(first: Any, second: Any) -> Any:
    """The rows of both, for one pass through a network, which costs less than two. `tf.split` undoes it."""
    return map_columns(lambda *columns: tf.concat(columns, axis=0), first, second)
