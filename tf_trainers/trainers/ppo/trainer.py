"""PPO gathers a buffer of steps, trains on it for some epochs, and throws it away."""

from functools import partial
from typing import NamedTuple

import attrs
import numpy as np

from tf_trainers.experience.episodes import EpisodeTotals
from tf_trainers.experience.returns import advantages
from tf_trainers.experience.sequences import Sequences, batch_rows, minibatches
from tf_trainers.experience.steps import Steps, drain
from tf_trainers.memory import release_freed_memory
from tf_trainers.policy.architecture import Architecture
from tf_trainers.settings import PPOSettings, TrainerSettings
from tf_trainers.specs import BehaviorSpec
from tf_trainers.trainers.placement import has_slow_critic
from tf_trainers.trainers.ppo.optimizer_tf import PPOOptimizer, Rollout
from tf_trainers.trainers.rl_trainer import RLTrainer
from tf_trainers.trainers.saves import Occasion
from tf_trainers.trainers.trainer import TrainerContext

_LARGE_BUFFER = 16 << 20
_MOST_BYTES_HELD = 128 << 20  # Of a buffer that the critic still learns from, while the next one fills.


class Estimates(NamedTuple):
    """What the critic makes of each row."""

    values: np.ndarray  # [N, signals]
    baselines: np.ndarray  # [N, signals]; an action's advantage is its return less this
    memory: np.ndarray  # [N, memory size], going into the row
    done: np.ndarray  # [N] bool, nothing is left to earn after this action


class PPOTrainer(RLTrainer):
    optimizer: PPOOptimizer

    def __init__(
        self, behavior_name: str, spec: BehaviorSpec, settings: TrainerSettings, context: TrainerContext
    ) -> None:
        assert isinstance(settings.hyperparameters, PPOSettings)
        self.hyperparameters = settings.hyperparameters
        self.buffer: list[Steps] = []
        self._buffered_sequences = 0
        self._signal_totals = EpisodeTotals()
        super().__init__(behavior_name, spec, settings, context)
        if context.training:
            self.prepare()

    def prepare(self) -> None:
        self.prepare_for(Steps.zeros(self.spec, 1, self.policy.actor.memory_size))

    def prepare_for(self, steps: Steps) -> None:
        """Checks that a buffer of rows like this one fits, and has their update compiled while the game plays."""
        self.announce_buffer(self.hyperparameters.buffer_size, steps.nbytes)
        if self.hyperparameters.num_epoch and self.should_still_train:
            self.rehearsal.plan(partial(self._rehearse, steps))

    def _rehearse(self, steps: Steps) -> None:
        length = self.optimizer.sequence_length
        critic_memory = np.zeros((1, self.optimizer.critic.memory_size), np.float32)
        returns = np.zeros((1, len(self.optimizer.reward_signals)), np.float32)
        no_batches = np.zeros((0, batch_rows(self.hyperparameters.batch_size, length)), int)
        # The smaller first, because linking a function takes the longer the more the graph already holds.
        self.optimizer.unroll_critic.prepare(self.optimizer.critic_inputs(steps), 2 * self.hyperparameters.buffer_size)
        self._train_on(Rollout(steps, returns[:, 0], returns, critic_memory), no_batches, self.step)

    @classmethod
    def create_architecture(cls, settings: TrainerSettings, spec: BehaviorSpec) -> Architecture:
        architecture = super().create_architecture(settings, spec)
        assert isinstance(settings.hyperparameters, PPOSettings)
        return attrs.evolve(architecture, critic=None) if settings.hyperparameters.shared_critic else architecture

    def create_optimizer(self) -> PPOOptimizer:
        return self.create_ppo_optimizer()

    def create_ppo_optimizer(self) -> PPOOptimizer:
        return PPOOptimizer(self.policy, self.settings)

    @property
    def most_lag(self) -> int:
        return self.hyperparameters.buffer_size

    @property
    def most_lag_of_ranks(self) -> int:
        return self.most_lag // 4  # With half of each buffer played by the weights before, it learns markedly slower.

    def steps_until_update(self) -> int:
        # As in the original, a short sequence takes a whole one's room, and the buffer has to overflow.
        return self.hyperparameters.buffer_size // self.optimizer.sequence_length + 1 - self._buffered_sequences

    def add_experience(self, steps: Steps, step: int) -> None:
        self.buffer.append(steps)
        self._buffered_sequences += len(Sequences.cut(steps, self.optimizer.sequence_length).start)

    def update_policy(self, step: int) -> dict[str, float]:
        steps, length = drain(self.buffer), self.optimizer.sequence_length
        self._buffered_sequences = 0
        rollout = self._evaluate(steps)
        if not self.hyperparameters.num_epoch:
            return {}
        if steps.nbytes > _LARGE_BUFFER:
            release_freed_memory()  # So that the gradient steps' memory does not come on top of what scoring left.
        sequences = Sequences.cut(steps, length).rows(length)
        batches = minibatches(sequences, self.hyperparameters.batch_size, self.hyperparameters.num_epoch, self.rng)
        return self._train_on(rollout, batches, step)

    def write_checkpoint(self, occasion: Occasion) -> None:
        if not self.should_still_train:
            self.buffer.clear()  # It will never fill, and the export can use its memory.
            self._buffered_sequences = 0
        super().write_checkpoint(occasion)

    def _train_on(self, rollout: Rollout, batches: np.ndarray, step: int) -> dict[str, float]:
        is_slow = has_slow_critic(self.policy.architecture, self.settings)
        # With `threaded`, the games play on in any case.
        during_play = is_slow and rollout.steps.nbytes <= _MOST_BYTES_HELD and not self.settings.threaded
        stats = self.optimizer.update(rollout, batches, step, wait=not during_play)
        for signal in self.optimizer.reward_signals.values():
            stats |= signal.update(rollout.steps, batches)
        return stats

    def estimate(self, steps: Steps) -> Estimates:
        values, memory = self.optimizer.unroll_critic(steps, steps.obs)
        return Estimates(values, values, memory, steps.done)

    def _evaluate(self, steps: Steps) -> Rollout:
        """The critic and the signals do not change between updates, so the whole buffer is scored at once."""
        signals = list(self.optimizer.reward_signals.values())
        values, baselines, critic_memory, ended = self.estimate(steps)
        rewards = self.optimizer.rewards(steps)
        _, episode_rewards = self._signal_totals.add(steps, rewards)
        gains = np.empty_like(values)
        for n, signal in enumerate(signals):
            done = ended & signal.stops_at_done
            gains[:, n] = advantages(
                rewards[:, n], values[:, n], done, steps.acted, signal.gamma, self.hyperparameters.lambd
            )
            self.stats.add_stat(f"Policy/{signal.title} Value Estimate", values[steps.acted, n].mean())
            self.stats.add_stats(f"Policy/{signal.title} Reward", episode_rewards[:, n])
        advantage = (gains + (values - baselines)).mean(axis=1)
        real = advantage[steps.acted]
        return Rollout(steps, (advantage - real.mean()) / (real.std() + 1e-10), gains + values, critic_memory)
