"""POCA's critic, which attends over the members of an agent's group."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from tf_trainers.errors import ConfigError
from tf_trainers.experience.steps import Column, Steps, map_columns
from tf_trainers.graph.attention import HEADS, attend, embed
from tf_trainers.graph.body import BodyPlan
from tf_trainers.graph.tensorflow import Tensor, tf
from tf_trainers.policy.networks import Critic, Networks, placeholder

MOST_MEMBERS = "critic/most_members"


class Group(NamedTuple):
    """What the critic reads of each row. Those of the mates are [N, width, ...]."""

    obs: tuple[Column, ...]
    fallen: Column
    mates_obs: tuple[Column, ...]
    unsquashed: Column
    discrete: Column
    present: Column

    @classmethod
    def of(cls, steps: Steps) -> Group:
        mates = steps.mates
        return cls(steps.obs, mates.fallen, mates.obs, mates.unsquashed, mates.discrete, mates.present)


class GroupCritic(Critic):
    """Gives the group's value, from all members' observations, and the agent's baseline, which knows the
    mates' actions as well. The return less the baseline is what the agent's own action added.

    The two share all weights, and each has a memory of its own.
    """

    def __init__(self, networks: Networks, plan: BodyPlan, signals: Sequence[str]) -> None:
        if plan.width % HEADS:
            raise ConfigError(f"trainer_type poca needs hidden_units to be a multiple of {HEADS}, not {plan.width}.")
        # The hidden layers come after the attention, where no single goal applies.
        layers = plan.trunk_layers or plan.vector_layers
        plan = attrs.evolve(plan, camera_layers=1, vector_layers=0, trunk_layers=layers, hypernetwork=False)
        self.body, self._signals = networks.body(plan, "critic"), signals
        self._weights, self._branches = networks.weights / "critic", networks.spec.actions.branches
        self._most_members = networks.weights.session.add_variable(MOST_MEMBERS, np.ones((), np.float32), False)
        self.memory_size = 2 * self.body.memory_size
        self._layout = Group.of(Steps.zeros(networks.spec, 1, mates=1))
        inputs = map_columns(lambda column: placeholder(*column.shape[1:], dtype=column.dtype), self._layout)
        self.variables = networks.weights.create(lambda: self(tf.nest.flatten(inputs), placeholder(self.memory_size)))

    def __call__(self, obs: Sequence[Tensor], memory: Tensor, length: int = 1) -> tuple[Tensor, Tensor]:
        """Values then baselines [N, 2 * signals], and the memory after each row. obs: a `Group`, flattened."""
        group = tf.nest.pack_sequence_as(self._layout, list(obs))
        # Values and baselines go through the network together, as twice the rows.
        present = tf.cast(tf.concat([~group.fallen[:, None], group.present], axis=1), tf.float32)
        present = tf.concat([present, present], axis=0)
        pooled = attend(self._weights / "group", tf.concat(self._members(group), axis=0), present)
        half = self.body.memory_size
        features, memory = self.body.think([pooled], tf.concat([memory[:, :half], memory[:, half:]], axis=0), length)
        crowding = 2 * tf.reduce_sum(present, axis=1, keepdims=True) / self._most_members - 1
        estimates = self.heads([*features, crowding])
        return tf.concat(tf.split(estimates, 2), axis=1), tf.concat(tf.split(memory, 2), axis=1)

    def _members(self, group: Group) -> list[Tensor]:
        """[N, 1 + width, units] for the value, and for the baseline. The agent itself comes first."""
        weights, units, members = self._weights / "group", self.body.plan.width, 1 + group.present.shape[1]
        sensors = [
            tf.reshape(tf.concat([own[:, None], mates], axis=1), [-1, *own.shape[1:]])
            for own, mates in zip(group.obs, group.mates_obs, strict=True)
            if all(own.shape[1:])
        ]
        encoded = tf.concat(self.body.encode(sensors), axis=1)
        encoded = tf.reshape(encoded, [-1, members, encoded.shape[1]])
        choices = [tf.one_hot(group.discrete[:, :, n], size) for n, size in enumerate(self._branches)]
        seen = embed(weights / "obs", encoded, units)
        acting = embed(weights / "obs_action", tf.concat([encoded[:, 1:], group.unsquashed, *choices], axis=2), units)
        return [seen, tf.concat([seen[:, :1], acting], axis=1)]
