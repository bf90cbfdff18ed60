"""The actor and the critic. Acting, the update and the exported model all call these same functions."""

from collections.abc import Sequence

from tf_trainers.graph.body import Body, BodyPlan
from tf_trainers.graph.layers import Weights, dense, fan_in, zeros
from tf_trainers.graph.normalizer import Normalizer
from tf_trainers.graph.tensorflow import Tensor, tf, v1
from tf_trainers.policy.architecture import Architecture, Squash
from tf_trainers.policy.distribution import ActionDistribution, mask_logits
from tf_trainers.specs import BehaviorSpec


def placeholder(*shape: int, dtype: type | tf.DType = tf.float32) -> Tensor:
    return v1.placeholder(dtype, (None, *shape))


def obs_placeholders(spec: BehaviorSpec) -> list[Tensor]:
    return [placeholder(*sensor.shape, dtype=sensor.dtype) for sensor in spec.sensors]


class Networks:
    """Makes the bodies of one behavior's networks, so that they all read one set of observation statistics."""

    def __init__(self, weights: Weights, spec: BehaviorSpec) -> None:
        self.weights, self.spec = weights, spec
        self.normalizer: Normalizer | None = None

    def body(self, plan: BodyPlan, scope: str, memory_scope: str | None = None) -> Body:
        if plan.normalize and not self.normalizer:
            self.normalizer = Normalizer(self.weights, self.spec)
        memory_weights = self.weights / (memory_scope or f"{scope}/lstm")
        normalizer = self.normalizer if plan.normalize else None
        remembered = self.spec.actions.branches if plan.previous_action else ()
        return Body(
            plan, self.weights / scope, memory_weights, normalizer, remembered=remembered, sensors=self.spec.sensors
        )


class Actor:
    def __init__(self, networks: Networks, architecture: Architecture, create_now: bool = True) -> None:
        """Without `create_now`, the first call creates the variables, and `variables` stays empty."""
        self._architecture = architecture
        self._actions = architecture.spec.actions
        self.body = networks.body(architecture.actor, "policy", memory_scope="lstm_policy")
        self.memory_size = self.body.memory_size
        self.variables = networks.weights.create(self._first_call) if create_now else []

    def _first_call(self) -> None:
        obs = obs_placeholders(self._architecture.spec)
        self(obs, placeholder(self._actions.choices), placeholder(self.memory_size))

    def __call__(
        self, obs: Sequence[Tensor], allowed: Tensor, memory: Tensor, length: int = 1
    ) -> tuple[ActionDistribution, Tensor]:
        """The distribution of each row's action, and the memory after it."""
        features, memory = self.body(obs, memory, length)
        return self.heads(features, allowed), memory

    def heads(self, features: Sequence[Tensor], allowed: Tensor) -> ActionDistribution:
        weights, size = self.body.weights, self._actions.continuous
        small = fan_in(0.01)  # A new policy starts out undecided.
        allowed = tf.cast(allowed, tf.float32)
        logits = []
        for branch, (start, stop) in enumerate(self._actions.branch_bounds):
            scope = weights / (f"dense_{branch}" if branch else "dense")
            mask = allowed if stop - start == self._actions.choices else allowed[:, start:stop]
            scores = dense(scope, features, stop - start, small, bias=self._architecture.branch_bias)
            if floor := self._architecture.probability_floor:
                scores = tf.math.log(tf.nn.softmax(scores) + floor)
            logits.append(mask_logits(scores, mask))
        if not size:
            return ActionDistribution(allowed[:, :0], allowed[:, :0], logits)
        mean = dense(weights / "mu", features, size, small)
        if self._architecture.std_from_layer:
            log_std = dense(weights / "log_std", features, size, small)
        else:
            log_std = weights.get("log_std", (size,), zeros)
        if self._architecture.clips_log_std:
            log_std = tf.maximum(tf.minimum(log_std, 2.0), -20.0)
        return ActionDistribution(mean, tf.convert_to_tensor(log_std), logits)

    def remember(self, memory: Tensor, discrete: Tensor) -> Tensor:
        """The memory going into the next step, from the memory after this one and the choices that were drawn."""
        return tf.concat([memory, tf.cast(discrete, tf.float32)], axis=1) if self.body.remembered else memory

    def squash(self, unsquashed: Tensor) -> Tensor:
        """The action that the game receives."""
        if self._architecture.squash == Squash.TANH:
            return tf.tanh(unsquashed)
        return tf.maximum(tf.minimum(unsquashed, 3.0), -3.0) / 3.0


class Critic:
    """Estimates the return of each reward signal."""

    def __init__(self, networks: Networks, body: Body, signals: Sequence[str]) -> None:
        self.body, self._signals = body, signals
        self._weights = networks.weights / "critic"
        self.memory_size = body.memory_size
        inputs = obs_placeholders(networks.spec), placeholder(self.memory_size)
        self.variables = networks.weights.create(lambda: self(*inputs))

    def __call__(self, obs: Sequence[Tensor], memory: Tensor, length: int = 1) -> tuple[Tensor, Tensor]:
        """Values [N, signals], and the memory after each row."""
        features, memory = self.body(obs, memory, length)
        return self.heads(features), memory

    def heads(self, features: Sequence[Tensor]) -> Tensor:
        return tf.concat([dense(self._weights / f"{name}_value", features, 1) for name in self._signals], axis=1)
