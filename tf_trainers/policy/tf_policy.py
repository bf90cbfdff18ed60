"""A policy owns a session and an actor, and turns observations into actions."""

from collections.abc import Mapping

import numpy as np

from tf_trainers.demos import Demonstrations
from tf_trainers.errors import DivergenceError
from tf_trainers.experience.batch import Choice
from tf_trainers.experience.steps import Steps
from tf_trainers.graph.layers import Weights
from tf_trainers.graph.rowwise import RowwiseFunction
from tf_trainers.graph.session import Session
from tf_trainers.graph.tensorflow import Tensor
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.distribution import draw_noise
from tf_trainers.policy.networks import Actor, Networks
from tf_trainers.policy.policy import Policy


class TFPolicy(Policy):
    def __init__(
        self,
        architecture: Architecture,
        seed: int,
        deterministic: bool = False,
        device: str | None = None,
        demonstrations: Demonstrations | None = None,
    ) -> None:
        self.architecture, self.spec = architecture, architecture.spec
        self.deterministic, self._device = deterministic, device
        self.demonstrations = demonstrations or Demonstrations(self.spec)  # For whatever makes it imitate.
        self.session = Session(seed, device)
        self.compiled = not architecture.has_convolutions  # XLA does nothing for convolutions.
        with self.session.building():
            self.networks = Networks(Weights(self.session), self.spec)
            self.actor = Actor(self.networks, architecture)
        super().__init__(self.actor.memory_size)
        self.weight_names = list(self.session.variables)  # All that acting needs, observation statistics included.
        self._rng = self.spawn_rng()
        self._choose = RowwiseFunction(self.session, self._choice_graph, self.compiled)

    def spawn_rng(self) -> np.random.Generator:
        """A new stream of random numbers, which the seed decides."""
        return np.random.default_rng(self.session.rng.integers(2**63))

    def choose(self, obs: tuple[np.ndarray, ...], allowed: np.ndarray, memory: np.ndarray) -> tuple[Choice, np.ndarray]:
        noise = draw_noise(self._rng, len(allowed), self.spec.actions)
        if self.deterministic:
            noise[:] = 0
        continuous, discrete, unsquashed, log_prob, next_memory = self._choose(noise, allowed, memory, *obs)
        if not np.isfinite(log_prob).all():
            raise DivergenceError("The policy gave an action that is not a number.")
        return Choice(continuous, discrete, unsquashed, log_prob, memory), next_memory

    def _choice_graph(self, noise: Tensor, allowed: Tensor, memory: Tensor, *obs: Tensor) -> list[Tensor]:
        distribution, memory = self.actor(obs, allowed, memory)
        unsquashed, discrete = distribution.sample(noise)
        return [
            self.actor.squash(unsquashed),
            discrete,
            unsquashed,
            distribution.log_prob(unsquashed, discrete),
            self.actor.remember(memory, discrete),
        ]

    def update_normalization(self, steps: Steps) -> None:
        if self.networks.normalizer:
            self.networks.normalizer.update(steps.obs, np.flatnonzero(steps.acted))

    def get_weights(self) -> dict[str, np.ndarray]:
        return self.session.read(self.weight_names)

    def load_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        self.session.write(weights)

    def clone(self) -> "TFPolicy":
        """The same actor in a session of its own, which learning leaves alone."""
        twin = TFPolicy(self.architecture, int(self.spawn_rng().integers(2**31)), self.deterministic, self._device)
        twin.load_weights(self.get_weights())
        return twin

    def close(self) -> None:
        self.session.close()
