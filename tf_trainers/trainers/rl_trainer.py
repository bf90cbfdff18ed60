"""The life of a behavior that is common to every algorithm: act, record, count, learn, save."""

import logging
import math
import time
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tf_trainers.errors import CheckpointError, DivergenceError, ExportError
from tf_trainers.experience.batch import Batch, Choice
from tf_trainers.experience.episodes import Episodes
from tf_trainers.experience.recorder import Recorder
from tf_trainers.experience.steps import Steps
from tf_trainers.memory import require_memory, total_memory
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.tf_policy import TFPolicy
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
_RETRY_SECONDS = 60  # After a save that failed.
_MOST_WAITING_STEPS = 512  # Finished segments are handled together, which is cheaper, but never later than this.
_STEPS_BETWEEN_COPIES = 1000  # Of the sound weights.
_COPIES_UNDER_WAY = 3  # The recorder keeps as much room as it uses, and segments may all close at once.


class RLTrainer(Trainer):
    def __init__(
        self, behavior_name: str, spec: BehaviorSpec, settings: TrainerSettings, context: TrainerContext
    ) -> None:
        self.behavior_name, self.spec, self.settings, self.context = behavior_name, spec, settings, context
        self.stats = context.stats
        self.model_saver = self.create_model_saver(settings, context.folder, context.resuming)
        architecture = self.model_saver.choose_architecture(self.create_architecture(), context.scale, context.training)
        self.policy = self.create_policy(architecture)
        self.policy.session.should_stop = context.should_stop
        self.rng = self.policy.spawn_rng()
        self.model_saver.register(self.policy)
        if context.training:
            self.optimizer = self.create_optimizer()
            self.model_saver.register(self.optimizer)
        self.reward = None
        self._load()
        self._recorder = self.create_recorder()
        self._warned_of_groups = False
        self._summaries = Summaries(self.stats, settings.summary_freq, context.training)
        self._sound = SoundWeights(self.policy.session, self.step)
        self._diverged = False
        self._just_finished = self._unsaved = False
        self._autosave_at = time.monotonic() + AUTOSAVE_SECONDS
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

    def create_policy(self, architecture: Architecture) -> TFPolicy:
        context, deterministic = self.context, self.settings.network_settings.deterministic
        return TFPolicy(architecture, context.seed, deterministic, context.device, context.demonstrations)

    def create_recorder(self) -> Recorder:
        return Recorder(self.spec, self.policy.actor.memory_size, self.settings.time_horizon)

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
        row_size = Steps.zeros(self.spec, 1, self.policy.actor.memory_size).nbytes
        size = size or rows * row_size
        require_memory(size, f"A buffer of {rows:,} steps", "Lower buffer_size, or make the observations smaller.")
        agents = self.context.scale.agents * self.context.scale.games
        under_way = _COPIES_UNDER_WAY * agents * self.settings.time_horizon * row_size
        logger.info(
            f"{self.behavior_name} keeps {rows:,} steps of experience, in {math.ceil(size / 1e6):,} MB. "
            f"The episodes under way of its {agents:,} agents take up to {math.ceil(under_way / 1e6):,} MB more."
        )
        # No refusal, because in many games no episode comes near time_horizon.
        if size + under_way > total_memory():
            logger.warning(
                "If episodes last for the whole time_horizon of %d steps, %s will run out of memory. "
                "Lower time_horizon, buffer_size or --num-envs.",
                *(self.settings.time_horizon, self.behavior_name),
            )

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
        if self._just_finished:  # The run goes on for other behaviors, perhaps for days.
            self._just_finished = False
            self._try_to_save()
        elif self._unsaved and time.monotonic() >= self._autosave_at:  # Also while self-play lets this team rest.
            self._try_to_save(timed=True)
        uncounted = self._uncounted_steps
        if not (uncounted and self._is_worth_taking(uncounted)):
            return None
        return self.absorb(self._recorder.take(), count=uncounted)

    @property
    def _uncounted_steps(self) -> int:
        return self._recorder.new_steps if self.context.counts_at_once else self._recorder.finished_steps

    def _is_worth_taking(self, uncounted: int) -> bool:
        if self.context.prompt or uncounted >= min(_MOST_WAITING_STEPS, self._summaries.steps_until_due(self.step)):
            return True
        if not self.context.training:
            return False
        interval = self.settings.checkpoint_interval
        reaches_save = uncounted >= min(self.settings.max_steps - self.step, interval - self.step % interval)
        return reaches_save or self._recorder.finished_steps >= self.steps_until_update()

    def absorb(self, steps: Steps, learn: bool = True, count: int | None = None) -> Episodes | None:
        """Learns from finished segments, wherever they were played. The step goes up by theirs, or by `count`."""
        if self.context.training and not self.should_still_train:
            return None
        before = self.step
        episodes = self._summaries.score(steps, before)
        self.step += int(steps.acted.sum()) if count is None else count
        self.reward = self._summaries.recent_reward if len(episodes.reward) else self.reward
        learning = learn and self.context.training
        try:
            if learning:
                self._learner.submit(steps, self.step)
        except DivergenceError as error:
            raise self._divergence(error) from None
        finally:
            self._summaries.write_due(episodes, before, self.step)
        self._unsaved |= learning
        interval = self.settings.checkpoint_interval
        if learning and self.should_still_train and self.step // interval > before // interval:
            self._try_to_save()
        self._just_finished = learning and not self.should_still_train
        return episodes

    def _learn(self, steps: Steps, step: int) -> None:
        if not steps.acted.any():
            return
        if not (self._warned_of_groups or steps.mates) and steps.group_reward.any():
            self._warned_of_groups = True
            logger.warning(
                "%s receives group rewards, which this trainer only adds to each agent's own. "
                "For agents that learn as a group, set trainer_type: poca.",
                self.behavior_name,
            )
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
        if self.context.training:
            try:
                saver.finish_last_save(self.behavior_name)
            except ExportError as error:
                logger.error("%s The checkpoint is safe, and training goes on.", error)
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

    def _try_to_save(self, timed: bool = False) -> None:
        try:
            self._save(timed)
        except ExportError as error:
            logger.error("%s The checkpoint is safe, and training goes on.", error)
        except (CheckpointError, OSError) as error:
            # Stopping now would throw away all that was learned since the last checkpoint.
            logger.error("%s Training goes on, and saving is tried again in %d s.", error, _RETRY_SECONDS)
            self._autosave_at = time.monotonic() + _RETRY_SECONDS

    def save_model(self) -> None:
        try:
            self._settle()
            if (uncounted := self._uncounted_steps) and not self._diverged:
                self.absorb(self._recorder.take(), learn=False, count=uncounted)
            self._summaries.finish(self.step)
        finally:
            if self._diverged:
                self.step = self._sound.restore()
            # A run that failed before it learned anything leaves nothing in the way of the next try.
            if self.context.training and (self.step or not self.should_still_train):
                self._save_for_good()

    def _save_for_good(self) -> None:
        try:
            self._save()
        except CheckpointError as error:
            if folder := self.model_saver.save_elsewhere(self.step):
                remedy = f"It is in {folder} instead. Move those files to {self.context.folder}, then use --resume."
                raise CheckpointError(f"{error} {remedy}") from error
            raise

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
            self._unsaved = False
        finally:
            self._autosave_at = time.monotonic() + AUTOSAVE_SECONDS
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
