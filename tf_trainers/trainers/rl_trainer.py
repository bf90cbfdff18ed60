"""The life of a behavior that is common to every algorithm: act, record, count, learn, save."""

import logging
import math
import time
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tf_trainers.errors import DivergenceError, ExportError
from tf_trainers.experience.batch import Batch, Choice
from tf_trainers.experience.episodes import Episodes
from tf_trainers.experience.recorder import Recorder
from tf_trainers.experience.steps import Steps
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.saving.export import check_exportable
from tf_trainers.saving.model_saver import TRAINER, BaseModelSaver, SavedState, TFModelSaver
from tf_trainers.settings import TrainerSettings
from tf_trainers.specs import BehaviorSpec
from tf_trainers.stats import StatsPropertyType
from tf_trainers.trainers.learner import Learner, SoundWeights, ThreadedLearner
from tf_trainers.trainers.optimizer import TFOptimizer
from tf_trainers.trainers.summaries import Summaries
from tf_trainers.trainers.trainer import Trainer, TrainerContext

logger = logging.getLogger(__name__)

AUTOSAVE_SECONDS = 600
_MOST_WAITING_STEPS = 512  # Finished segments are handled together, which is cheaper, but never later than this.
_STEPS_BETWEEN_COPIES = 1000  # Of the sound weights.


class RLTrainer(Trainer):
    def __init__(
        self, behavior_name: str, spec: BehaviorSpec, settings: TrainerSettings, context: TrainerContext
    ) -> None:
        self.behavior_name, self.spec, self.settings, self.context = behavior_name, spec, settings, context
        self.stats = context.stats
        self.model_saver = self.create_model_saver(settings, context.folder, context.resuming)
        deterministic = settings.network_settings.deterministic
        architecture = self.model_saver.choose_architecture(self.create_architecture(), context.scale, context.training)
        self.policy = TFPolicy(architecture, context.seed, deterministic, context.device, context.demonstrations)
        self.rng = self.policy.spawn_rng()
        self.model_saver.register(self.policy)
        if context.training:
            check_exportable(self.policy.architecture, context.package)
            self.optimizer = self.create_optimizer()
            self.model_saver.register(self.optimizer)
        self.reward = None
        self._load()
        self._recorder = Recorder(spec, self.policy.actor.memory_size, settings.time_horizon)
        self._summaries = Summaries(self.stats, settings.summary_freq, context.training)
        self._sound = SoundWeights(self.policy.session, self.step)
        self._diverged = False
        self._saved_at = time.monotonic()
        self._learner = (
            ThreadedLearner(self._learn, self.policy, context.timers, self.most_lag)
            if settings.threaded and context.training
            else Learner(self._learn, self.policy, context.timers)
        )
        self.stats.add_property(StatsPropertyType.HYPERPARAMETERS, settings.as_dict())

    # What an algorithm provides, or may change.

    def create_model_saver(self, trainer_settings: TrainerSettings, model_path: Path, load: bool) -> BaseModelSaver:
        return TFModelSaver(
            trainer_settings, model_path, load, self.context.package, self.spec, self.context.old_folder
        )

    def create_architecture(self) -> Architecture:
        return Architecture.from_settings(self.settings.network_settings, self.spec)

    @abstractmethod
    def create_optimizer(self) -> TFOptimizer: ...

    @property
    @abstractmethod
    def most_lag(self) -> int:
        """With `threaded`, how many steps acting may run ahead of learning."""

    @abstractmethod
    def steps_until_update(self) -> int:
        """No fewer new steps than this can make an update due. 0 or less when one is due."""

    @abstractmethod
    def add_experience(self, steps: Steps, step: int) -> None: ...

    @abstractmethod
    def update_policy(self, step: int) -> Mapping[str, float]:
        """Makes the update that is due. Returns statistics by tag."""

    def announce_buffer(self, rows: int, size: int | None = None) -> None:
        """Says how much memory that many steps take, so that nobody finds out hours into a run."""
        size = size or rows * Steps.zeros(self.spec, 1, self.policy.actor.memory_size).nbytes
        logger.info(f"{self.behavior_name} keeps {rows:,} steps of experience, in {math.ceil(size / 1e6):,} MB.")

    def latest_weights(self) -> Mapping[str, np.ndarray]:
        """The policy's weights, never from the middle of an update."""
        return self._learner.latest_weights()

    # Each tick.

    def act(self, team: int, batch: Batch) -> Choice | None:
        return self.act_with(self._learner.acting_policy, batch)

    def act_with(self, policy: TFPolicy, batch: Batch) -> Choice | None:
        """`policy` holds this behavior's weights, of now or earlier."""
        try:
            return policy.act(batch)
        except DivergenceError as error:
            raise self._divergence(error) from None

    def record(self, team: int, batch: Batch, choice: Choice | None) -> None:
        # A behavior that has finished plays on for the others' sake, but nothing of it changes.
        if self.should_still_train or not self.context.training:
            self._recorder.record(batch, choice)

    def forget(self, game: int) -> None:
        self._learner.acting_policy.forget(game)
        self._recorder.abandon(game)

    def advance(self) -> Episodes | None:
        waiting = self._recorder.finished_steps
        if not waiting or waiting < self._steps_wanted():
            return None
        return self.absorb(self._recorder.take())

    def _steps_wanted(self) -> int:
        if self.context.prompt:
            return 1
        wanted = min(_MOST_WAITING_STEPS, self._summaries.steps_until_due(self.step))
        if not self.context.training:
            return wanted
        interval = self.settings.checkpoint_interval
        return min(
            wanted, self.steps_until_update(), self.settings.max_steps - self.step, interval - self.step % interval
        )

    def absorb(self, steps: Steps, learn: bool = True) -> Episodes | None:
        """Counts finished segments, wherever they were played, and learns from them."""
        if self.context.training and not self.should_still_train:
            return None
        before = self.step
        episodes = self._summaries.score(steps, before)
        self.step += int(steps.acted.sum())
        self.reward = self._summaries.recent_reward if len(episodes.reward) else self.reward
        learning = learn and self.context.training
        try:
            if learning:
                self._learner.submit(steps, self.step)
        except DivergenceError as error:
            raise self._divergence(error) from None
        finally:
            self._summaries.write_due(episodes, before, self.step)
        if learning and self.should_still_train:
            self._save_if_due(before)
        return episodes

    def _learn(self, steps: Steps, step: int) -> None:
        if not steps.acted.any():
            return
        self.policy.update_normalization(steps)
        self.add_experience(steps, step)
        if self.steps_until_update() > 0:
            return
        if step - self._sound.step >= min(_STEPS_BETWEEN_COPIES, self.most_lag):
            self._sound.keep(step)  # Before the update, because these weights have shown that they can act.
        stats = dict(self.update_policy(step))
        if self.optimizer.bc_module:
            stats |= self.optimizer.bc_module.update(step)
        for tag, value in stats.items():
            if not math.isfinite(value):
                raise DivergenceError(f"{tag} is {value}.")
            self.stats.add_stat(tag, value)

    def _divergence(self, cause: DivergenceError) -> DivergenceError:
        self._diverged = True
        return DivergenceError(
            f"Training of {self.behavior_name} diverged by step {self.step}. {cause} The last sound weights, from step "
            f"{self._sound.step}, are kept. Lower learning_rate or the size of the rewards, then use --resume."
        )

    # Saving.

    def _load(self) -> None:
        saver = self.model_saver
        own = SavedState(
            TRAINER, lambda: {"reward": self.reward}, lambda state: setattr(self, "reward", state["reward"])
        )
        for state in (own, *self.context.shared_states):
            saver.register(state)
        saver.initialize_or_load(self.policy)
        self.step = saver.source.step if saver.source and saver.resumed else 0
        if not self.context.training and not saver.source:
            logger.warning(
                "%s plays with random weights. To load trained ones, add --resume or --initialize-from.",
                self.behavior_name,
            )
        if self.context.training and not self.should_still_train:
            logger.warning(
                "%s is at step %d, and has reached its max_steps of %d. Raise max_steps to train it further.",
                *(self.behavior_name, self.step, self.settings.max_steps),
            )

    def _save_if_due(self, step_before: int) -> None:
        interval = self.settings.checkpoint_interval
        if self.step // interval > step_before // interval:
            try:
                self._save()
            except ExportError as error:
                logger.error("%s The checkpoint is safe, and training goes on.", error)
        elif time.monotonic() - self._saved_at >= AUTOSAVE_SECONDS:
            self._save(timed=True)

    def save_model(self) -> None:
        try:
            self._settle()
            if self._recorder.finished_steps and not self._diverged:
                self.absorb(self._recorder.take(), learn=False)
            self._summaries.finish(self.step)
        finally:
            if self._diverged:
                self.step = self._sound.restore()
            # A run that failed before it learned anything leaves nothing in the way of the next try.
            if self.context.training and (self.step or not self.should_still_train):
                self._save()

    def _settle(self) -> None:
        """Waits for learning to reach a point that can be saved."""
        try:
            self._learner.wait()
            if not self._diverged:
                self._sound.keep(self.step)
        except DivergenceError as error:
            raise self._divergence(error) from None

    def _save(self, timed: bool = False) -> None:
        self._settle()
        started = time.perf_counter()
        try:
            self.write_checkpoint(timed)
        finally:
            self._saved_at = time.monotonic()
            self.saves += 1
            self.context.timers.add("saving", time.perf_counter() - started)

    def write_checkpoint(self, timed: bool) -> None:
        save = self.model_saver.autosave if timed else self.model_saver.save_checkpoint
        save(self.behavior_name, self.step)

    def status(self) -> dict[str, Any]:
        return self.model_saver.status()

    def close(self) -> None:
        self._learner.close()
        self.policy.close()
