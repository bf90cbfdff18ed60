"""SAC's critics: V, a slow copy of V, and two Q networks. Variables are named as in the original's checkpoints."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs

from tf_trainers.graph.body import Body, BodyPlan
from tf_trainers.graph.layers import dense
from tf_trainers.graph.tensorflow import Tensor, tf
from tf_trainers.policy.networks import Networks, obs_placeholders, placeholder


@attrs.frozen
class Estimator:
    """One network from the join onwards, with a head of `outputs` numbers for each reward signal."""

    body: Body
    heads: tuple[str, ...]
    outputs: int = 1

    def __call__(self, parts: Sequence[Tensor], memory: Tensor, length: int = 1) -> tuple[Tensor, Tensor]:
        """Estimates [N, signals, outputs], and the memory after each row."""
        features, memory = self.body.think(parts, memory, length)
        return tf.stack([dense(self.body.weights / head, features, self.outputs) for head in self.heads], 1), memory


class CriticOutputs(NamedTuple):
    value: Tensor  # [N, signals]
    q: list[Tensor]  # per Q network: [N, signals, choices], or [N, signals, 1] without discrete actions
    memory: Tensor  # [N, memory size] after each row: V's, then each Q's
    encoded: list[list[Tensor]]  # per Q network: the observations at the join


class Critics:
    """Q takes the continuous action as an input, and has an output for each discrete choice."""

    def __init__(
        self, networks: Networks, plan: BodyPlan, signals: Sequence[str], q_shares_encoders: bool = True
    ) -> None:
        def estimator(scope: str, name: str, trunk: str = "encoder", outputs: int = 1) -> Estimator:
            body = attrs.evolve(networks.body(plan, scope, f"{scope}/lstm_{name}"), trunk_name=trunk)
            return Estimator(body, tuple(f"{signal}_{name}" for signal in signals), outputs)

        actions = networks.spec.actions
        self._value = estimator("critic/value", "value")
        self._target = estimator("target_network/critic/value", "value")
        self._qs = [
            estimator(f"critic/q/{q}_encoding", q, f"{q}_encoder", max(actions.choices, 1)) for q in ("q1", "q2")
        ]
        self._q_shares_encoders = q_shares_encoders
        self.memory_size = 3 * plan.memory_size

        obs, memory = obs_placeholders(networks.spec), placeholder(self.memory_size)
        self.variables = networks.weights.create(lambda: self(obs, placeholder(actions.continuous), memory))
        targets = networks.weights.create(lambda: self.target_value(obs, memory))
        # Both were created in the same order, and V's come first.
        self.target_pairs = list(zip(targets, self.variables[: len(targets)], strict=True))

    def __call__(self, obs: Sequence[Tensor], continuous: Tensor, memory: Tensor, length: int = 1) -> CriticOutputs:
        shared = self._value.body.encode(obs)
        value_memory, *q_memories = self._split(memory)
        value, value_memory = self._value(shared, value_memory, length)
        encoded = [shared if self._q_shares_encoders else q.body.encode(obs) for q in self._qs]
        q, q_memories = self._q(encoded, continuous, q_memories, length)
        return CriticOutputs(value[:, :, 0], q, tf.concat([value_memory, *q_memories], axis=1), encoded)

    def q_instead(self, taken: CriticOutputs, continuous: Tensor, memory: Tensor, length: int) -> list[Tensor]:
        """Q of another continuous action in each row, after the actions that were really taken before it."""
        if not continuous.shape[1]:
            return taken.q
        if self.memory_size:
            after = tf.reshape(taken.memory, [-1, length, self.memory_size])
            memory = tf.reshape(tf.concat([memory[::length, None], after[:, :-1]], axis=1), [-1, self.memory_size])
        return self._q(taken.encoded, continuous, self._split(memory)[1:], 1)[0]

    def target_value(self, obs: Sequence[Tensor], memory: Tensor, length: int = 1) -> Tensor:
        """[N, signals]. The copy starts each sequence from V's memory."""
        return self._target(self._target.body.encode(obs), self._split(memory)[0], length)[0][:, :, 0]

    def _q(
        self, encoded: list[list[Tensor]], continuous: Tensor, memories: list[Tensor], length: int
    ) -> tuple[list[Tensor], list[Tensor]]:
        action = [continuous] if continuous.shape[1] else []
        results = [
            q([*parts, *action], memory, length) for q, parts, memory in zip(self._qs, encoded, memories, strict=True)
        ]
        return [q for q, _ in results], [memory for _, memory in results]

    def _split(self, memory: Tensor) -> list[Tensor]:
        return tf.split(memory, 3, axis=1)
