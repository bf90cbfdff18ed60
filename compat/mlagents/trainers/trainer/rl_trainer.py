"""A trainer of the original's shape. Its hooks make the parts of the one in `tf_trainers`, which does the work."""

from abc import ABC, abstractmethod
from itertools import count
from pathlib import Path
from typing import Any, ClassVar

import attrs

from mlagents.trainers.adapter import with_hooks
from mlagents.trainers.behavior_id_utils import BehaviorIdentifiers
from mlagents.trainers.conversion import NO_GAME, to_steps
from mlagents.trainers.exception import UnityTrainerException
from mlagents.trainers.model_saver.model_saver import BaseModelSaver
from mlagents.trainers.model_saver.run_saver import RunSaver
from mlagents.trainers.model_saver.tf_model_saver import TFModelSaver
from mlagents.trainers.optimizer.tf_optimizer import TFOptimizer
from mlagents.trainers.policy.tf_policy import TFPolicy
from mlagents.trainers.settings import FrameworkType
from mlagents.trainers.stats import StatsReporter
from mlagents.trainers.trainer.trainer import Trainer
from mlagents.trainers.trajectory import Trajectory
from mlagents_envs.base_env import BehaviorSpec
from mlagents_envs.views import StepsView
from tf_trainers import specs
from tf_trainers.experience.episodes import Episodes
from tf_trainers.experience.steps import Ending, Steps
from tf_trainers.settings import TrainerSettings
from tf_trainers.trainers.placement import place
from tf_trainers.trainers.saves import Occasion
from tf_trainers.trainers.trainer import TrainerContext


class RLTrainer(Trainer, ABC):
    NEVER_CALLED = (
        *("_process_trajectory", "_update_policy", "_is_ready_update", "_increment_step", "_checkpoint"),
        *("_write_summary", "_update_sac_policy", "_update_reward_signals", "create_torch_policy", "end_episode"),
        *("add_experiences", "process_experiences", "update_policy", "export_model"),
        *("save_replay_buffer", "load_replay_buffer"),
    )
    CORE: ClassVar[Any]  # The class in `tf_trainers`.

    policy: TFPolicy  # From `add_policy` on, like the next two.
    optimizer: TFOptimizer
    model_saver: BaseModelSaver

    def __init__(
        self,
        behavior_name: str,
        reward_buff_cap: int,
        trainer_settings: TrainerSettings,
        training: bool,
        load: bool,
        seed: int,
        artifact_path: str | Path,
    ) -> None:
        super().__init__(behavior_name, trainer_settings, training, load, artifact_path, reward_buff_cap)
        self.seed, self.hyperparameters = seed, self.trainer_settings.hyperparameters
        self.framework = FrameworkType.TENSORFLOW
        self._core: Any = None
        self._in_run: tuple[specs.BehaviorSpec, TrainerContext] | None = None
        self._ended: Episodes | None = None
        self._episode_of: dict[str, int] = {}
        self._episodes = count(-1, -1)  # A run numbers its own upwards.

    # Hooks.

    def create_policy(
        self, parsed_behavior_id: BehaviorIdentifiers, behavior_spec: BehaviorSpec, create_graph: bool = False
    ) -> TFPolicy:
        return self.create_tf_policy(parsed_behavior_id, behavior_spec)

    def create_tf_policy(
        self, parsed_behavior_id: BehaviorIdentifiers, behavior_spec: BehaviorSpec, create_graph: bool = False
    ) -> TFPolicy:
        return TFPolicy(self._in_run[1].seed if self._in_run else self.seed, behavior_spec, self.trainer_settings)

    @staticmethod
    def create_model_saver(
        framework: FrameworkType, trainer_settings: TrainerSettings, model_path: str, load: bool
    ) -> BaseModelSaver:
        return TFModelSaver(trainer_settings, model_path, load)

    @abstractmethod
    def _create_optimizer(self) -> TFOptimizer: ...

    # Starting.

    def join_run(self, spec: specs.BehaviorSpec, context: TrainerContext) -> Any:
        """Returns the trainer for the run to drive."""
        self._in_run = spec, context
        self.artifact_path, self.load = str(context.folder), context.resuming
        StatsReporter.by_category[self.behavior_name] = context.stats
        identifiers = BehaviorIdentifiers.from_name_behavior_id(self.behavior_name)
        self.add_policy(identifiers, self.create_policy(identifiers, StepsView(spec).spec))
        self.policy.refuse_unused_overrides()
        return self.core

    def add_policy(self, parsed_behavior_id: BehaviorIdentifiers, policy: TFPolicy) -> None:
        """Builds the networks, and loads whatever is to be loaded."""
        if self._core:
            raise UnityTrainerException(f"{self.behavior_name} has its policy. Make a new trainer for another.")
        self.refuse_unused_overrides()
        spec, context = self._in_run or (policy.spec, self._own_context())
        context = attrs.evolve(context, rehearsals=None)  # A script may add to the graph at any time, with no lock.
        self.policy = policy
        self.model_saver = self.create_model_saver(
            self.framework, self.trainer_settings, str(context.folder), context.resuming
        )
        hooked = with_hooks(
            self.CORE,
            create_model_saver=lambda *_: RunSaver(self, spec, context),
            create_policy=lambda architecture: policy.build(
                architecture,
                place(self.behavior_name, architecture, self.trainer_settings, context),
                context.demonstrations,
            ),
            create_optimizer=self._core_optimizer,
            absorb=self._absorb,
            update_policy=self._update_and_publish,
            advance=self._advance_in_run,
            save_model=self.save_model,
        )
        self._core = hooked(self.behavior_name, spec, self.trainer_settings, context)
        policy.counter = self._core

    def _own_context(self) -> TrainerContext:
        folder, stats = Path(self.artifact_path), self.stats_reporter.shared
        return TrainerContext(
            folder, stats, seed=self.seed, training=self.is_training, resuming=self.load, package=NO_GAME.package
        )

    def _core_optimizer(self) -> Any:
        self.optimizer = self._create_optimizer()
        self.optimizer.refuse_unused_overrides()
        return self.optimizer.core

    # Training.

    @property
    def core(self) -> Any:
        if not self._core:
            raise UnityTrainerException(f"{self.behavior_name} has no policy yet. Call add_policy first.")
        return self._core

    @property
    def step(self) -> int:
        return self._core.step if self._core else 0

    get_step = step

    @property
    def should_still_train(self) -> bool:
        return self.is_training and self.step < self.get_max_steps

    def get_policy(self, name_behavior_id: str) -> TFPolicy:
        return self.policy

    def advance(self) -> None:
        """Learns from the trajectories in the subscribed queues, and from what a run has played."""
        for queue in self.trajectory_queues:
            for _ in range(queue.qsize()):
                self._absorb(self._to_steps(queue.get_nowait()))
        self._ended = self.CORE.advance(self.core)

    def end_episode(self) -> None:
        """The episodes that trajectories have left open will never end."""
        self._episode_of.clear()

    def save_model(self) -> None:
        saves = self.core.saves
        self.CORE.save_model(self.core)
        if self.core.saves == saves and self.is_training and not self._in_run:
            self.core.write_checkpoint(Occasion.LAST)  # A run would not save at step 0, but the script has asked.

    def _advance_in_run(self) -> Episodes | None:
        self._ended = None
        self.advance()
        return self._ended

    def _update_and_publish(self, step: int) -> dict[str, float]:
        stats = self.CORE.update_policy(self.core, step)
        for queue in self.policy_queues:
            queue.put(self.policy)
        return stats

    def _absorb(self, steps: Steps, **options: Any) -> Episodes | None:
        episodes = self.CORE.absorb(self.core, steps, **options)
        if episodes is not None:
            self.reward_buffer.extendleft(episodes.reward.tolist())
        return episodes

    def _to_steps(self, trajectory: Trajectory) -> Steps:
        steps, _ = to_steps(trajectory.to_agentbuffer(), self.core.spec, self.policy.m_size, self.policy.channels_first)
        steps.episode[:] = self._episode_of.pop(trajectory.agent_id, None) or next(self._episodes)
        if not trajectory.done_reached:
            self._episode_of[trajectory.agent_id] = int(steps.episode[0])
        elif trajectory.interrupted:
            steps.done[:], steps.ending[-1] = False, Ending.INTERRUPTED
        return steps
