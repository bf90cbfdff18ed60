"""A policy owns a session and an actor, and turns observations into actions."""

from collections.abc import Mapping

import numpy as np

from tf_trainers.demos import Demonstrations
from tf_trainers.errors import DivergenceError
from tf_trainers.experience.batch import Choice
from tf_trainers.experience.steps import Steps
from tf_trainers.graph.devices import Placement
from tf_trainers.graph.layers import Weights
from tf_trainers.graph.rowwise import RowwiseFunction
from tf_trainers.graph.session import Session
from tf_trainers.graph.tensorflow import Tensor
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.distribution import draw_noise
from tf_trainers.policy.networks import Actor, Networks
from tf_trainers.policy.policy import Policy
from tf_trainers.settings import MemorySettings, NetworkSettings


class TFPolicy(Policy):
    def __init__(
        self,
        architecture: Architecture,
        seed: int,
        deterministic: bool = False,
        device: Placement | str | None = None,
        demonstrations: Demonstrations | None = None,
    ) -> None:
        """device: a placement, or a device setting. The session is on the device that learns."""
        self.architecture, self.spec = architecture, architecture.spec
        self.deterministic = deterministic
        self.placement = device if isinstance(device, Placement) else Placement.unmeasured(device)
        self.demonstrations = demonstrations or Demonstrations(self.spec)  # For whatever makes it imitate.
        self.compiled = not architecture.has_convolutions  # XLA does nothing for convolutions.
        self.session = Session(seed, self.placement.learning, not self.compiled, self.placement.splits_operations)
        with self.session.building():
            self.networks = Networks(Weights(self.session), self.spec)
            self.actor = Actor(self.networks, architecture)
        super().__init__(self.actor.memory_size)
        self.weight_names = list(self.session.variables)  # All that acting needs, observation statistics included.
        self._rng = self.spawn_rng()
        self._copy = _ActingCopy(self) if self.placement.acting != self.placement.learning else None
        self._choose = self._copy or RowwiseFunction(self.session, self._choice_graph, self.compiled)

    def sequence_length(self, settings: NetworkSettings) -> int:
        """How many steps in a row it learns from. An imported policy may have a memory that the config lacks."""
        return (settings.memory or MemorySettings()).sequence_length if self.memory_size else 1

    def spawn_rng(self) -> np.random.Generator:
        """A new stream of random numbers, which the seed decides."""
        return np.random.default_rng(self.session.rng.integers(2**63))

    def prepare(self, agents: int) -> None:
        """Gets ready in the background to choose for that many."""
        if normalizer := self.networks.normalizer:
            normalizer.prepare()
        if isinstance(self._choose, RowwiseFunction):
            blank = Steps.zeros(self.spec, 1, self.memory_size)
            noise = draw_noise(np.random.default_rng(0), 1, self.spec.actions)
            self._choose.prepare(agents, noise, blank.allowed, blank.memory, *blank.obs)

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

    def clone(self) -> TFPolicy:
        """The same actor in a session of its own on the device that acts, which learning leaves alone."""
        return self._twin(int(self.spawn_rng().integers(2**31)))

    def _twin(self, seed: int) -> TFPolicy:
        device = self.placement.acting
        twin = TFPolicy(self.architecture, seed, self.deterministic, Placement(device, device))
        twin.load_weights(self.get_weights())
        return twin

    def close(self) -> None:
        self.session.close()
        if self._copy:
            self._copy.close()


class _ActingCopy:
    """Computes a policy's choices on another device, always with the weights that the policy has now.

    The policy still draws the noise and keeps the memories, so a seed gives the run that it gives on one device.
    """

    def __init__(self, policy: TFPolicy) -> None:
        self._policy = policy
        self._changes = policy.session.watch(policy.weight_names)
        self._twin: TFPolicy | None = None  # Made at first use: with `threaded`, a clone does all the acting.

    def __call__(self, *columns: np.ndarray) -> list[np.ndarray]:
        self._twin = self._twin or self._policy._twin(seed=0)
        if changed := self._changes.take():
            self._twin.load_weights(changed)
        return self._twin._choose(*columns)

    def close(self) -> None:
        if self._twin:
            self._twin.close()
