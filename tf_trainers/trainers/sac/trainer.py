"""SAC keeps its newest steps in a replay buffer, and makes a gradient step on a sample of them every few steps."""

import math
from collections.abc import Iterator
from functools import partial

import attrs
import numpy as np

from tf_trainers.experience.episodes import EpisodeTotals
from tf_trainers.experience.replay import Experience, ReplayBuffer
from tf_trainers.experience.sequences import batch_rows
from tf_trainers.experience.steps import Steps
from tf_trainers.policy.architecture import Architecture, Squash
from tf_trainers.settings import SACSettings, TrainerSettings
from tf_trainers.specs import BehaviorSpec
from tf_trainers.trainers.rl_trainer import RLTrainer
from tf_trainers.trainers.sac.optimizer_tf import SACOptimizer
from tf_trainers.trainers.saves import Occasion
from tf_trainers.trainers.trainer import TrainerContext

_BURST = 32  # Gradient steps are gathered until there are this many, which then share one call into the graph.
_MOST_SAMPLED = 1024  # Minibatches whose row numbers are in memory at once.
_USUAL_SEQUENCES = 32  # The new steps of a burst seldom make more, and the same graph serves fewer.
_MOST_LAG = 1000


class SACTrainer(RLTrainer):
    optimizer: SACOptimizer

    def __init__(
        self, behavior_name: str, spec: BehaviorSpec, settings: TrainerSettings, context: TrainerContext
    ) -> None:
        assert isinstance(settings.hyperparameters, SACSettings)
        self.hyperparameters = settings.hyperparameters
        super().__init__(behavior_name, spec, settings, context)
        # Only the steps between these two are owed gradient steps, so a resume owes none for those before it.
        self._stored_step = self._updated_step = self.step
        self._signal_totals = EpisodeTotals()
        if context.training:
            from tf_trainers.experience.replay_file import ReplayFile  # Other algorithms are spared HDF5's 11 MB.

            self.replay = self._create_replay()
            self.replay_file = ReplayFile(context.folder, spec, self.replay)
            if context.resuming and self.hyperparameters.save_replay_buffer:
                self.replay_file.load(self.step, context.old_folder)
        if self.should_still_train:
            self.rehearsal.plan(self._rehearse)

    def _rehearse(self) -> None:
        no_batches = np.zeros((0, batch_rows(self.hyperparameters.batch_size, self.optimizer.sequence_length)), int)
        blank = self.replay.ring.resized(1)
        self.optimizer.prepare_critic_memory(blank.steps, _USUAL_SEQUENCES)
        self.optimizer.update(blank, no_batches, self.step)
        for signal in self.optimizer.reward_signals.values():
            signal.update(blank.steps, no_batches)

    @classmethod
    def create_architecture(cls, settings: TrainerSettings, spec: BehaviorSpec) -> Architecture:
        architecture = super().create_architecture(settings, spec)
        layers = max(settings.network_settings.num_layers, 1)
        # A hypernetwork's layer cannot read a camera's feature maps, so some layer has to come before it.
        camera_layers = int(architecture.actor.hypernetwork and layers == 1)
        critic = attrs.evolve(architecture.actor, camera_layers=camera_layers, vector_layers=0, trunk_layers=layers)
        return attrs.evolve(architecture, critic=critic, squash=Squash.TANH, std_from_layer=True)

    def create_optimizer(self) -> SACOptimizer:
        return self.create_sac_optimizer()

    def create_sac_optimizer(self) -> SACOptimizer:
        return SACOptimizer(self.policy, self.settings)

    def _create_replay(self) -> ReplayBuffer:
        layout = Experience.zeros(self.spec, 0, self.policy.actor.memory_size, self.optimizer.critics.memory_size)
        capacity = self.hyperparameters.buffer_size
        replay = ReplayBuffer(layout, capacity, self.optimizer.sequence_length, self.settings.time_horizon)
        self.announce_buffer(capacity, layout.resized(1).steps.nbytes, replay.nbytes)
        return replay

    @property
    def most_lag(self) -> int:
        return _MOST_LAG

    def steps_until_update(self) -> int:
        settings = self.hyperparameters
        if (missing := settings.batch_size - self.replay.added) > 0:
            return missing
        if self._owed(settings.steps_per_update) or self._owed(settings.reward_signal_steps_per_update):
            return 0
        # Whatever arrives sooner, as it does before a checkpoint, is learned from at once.
        return math.ceil(_BURST * settings.steps_per_update)

    def add_experience(self, steps: Steps, step: int) -> None:
        self.rehearsal.finish()  # It reads the buffer, and builds the critics' memory too.
        self.replay.add(self.optimizer.with_critic_memory(steps))
        self._stored_step = step
        signals = self.optimizer.reward_signals.values()
        rewards = self.optimizer.rewards(steps)
        for signal, totals in zip(signals, self._signal_totals.add(steps, rewards)[1].T, strict=True):
            self.stats.add_stats(f"Policy/{signal.title} Reward", totals)

    def update_policy(self, step: int) -> dict[str, float]:
        policy_steps = self._owed(self.hyperparameters.steps_per_update)
        signal_steps = self._owed(self.hyperparameters.reward_signal_steps_per_update)
        self._updated_step = self._stored_step
        stats: dict[str, float] = {}
        for batches in self._sample(policy_steps):
            stats |= self.optimizer.update(self.replay.ring, batches, step)
        for batches in self._sample(signal_steps):
            for signal in self.optimizer.reward_signals.values():
                stats |= signal.update(self.replay.ring.steps, batches)
        return stats

    def write_checkpoint(self, occasion: Occasion) -> None:
        # After a divergence the buffer may hold what caused it.
        if self.hyperparameters.save_replay_buffer and not self._diverged:
            self.replay_file.save(self.step, partial(super().write_checkpoint, occasion))
        else:
            super().write_checkpoint(occasion)

    def _owed(self, steps_per_update: float) -> int:
        """The gradient steps that have come due since the last update."""
        before, now = (
            math.floor(max(step - self.hyperparameters.buffer_init_steps, 0) / steps_per_update)
            for step in (self._updated_step, self._stored_step)
        )
        return now - before

    def _sample(self, count: int) -> Iterator[np.ndarray]:
        for made in range(0, count, _MOST_SAMPLED):
            yield self.replay.sample(min(count - made, _MOST_SAMPLED), self.hyperparameters.batch_size, self.rng)
