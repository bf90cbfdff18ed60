"""Starts a run of `tf_trainers` in which the script's own factory, trainers and writers take part."""

import copy
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import filelock

from mlagents.tf_utils import globals as process
from mlagents.trainers.adapter import Adapter, with_hooks
from mlagents.trainers.env_manager import EnvManager, ManagedGames
from mlagents.trainers.environment_parameter_manager import EnvironmentParameterManager
from mlagents.trainers.exception import UnityTrainerException
from mlagents.trainers.stats import RegisteredWriters, StatsReporter
from mlagents.trainers.trainer.trainer_factory import TrainerFactory
from mlagents.trainers.training_status import GlobalTrainingStatus
from tf_trainers.errors import CheckpointError
from tf_trainers.file_names import CKPT, INDEX, STATUS
from tf_trainers.files import clear_debris, move_aside
from tf_trainers.results import RunFolder
from tf_trainers.run import train, unity_games
from tf_trainers.settings import RunOptions, TrainerSettings, TrainerType
from tf_trainers.settings.loading import build_options


class TrainerController(Adapter):
    NEVER_CALLED = (
        *("_reset_env", "_save_models", "_not_done_training", "_create_trainer_and_manager"),
        *("reset_env_if_ready", "end_trainer_episodes", "trainer_update_func"),
    )
    INSTEAD = "Override advance(), or TrainerFactory.generate()."

    def __init__(
        self,
        trainer_factory: TrainerFactory,
        output_path: str | Path,
        run_id: str,
        param_manager: EnvironmentParameterManager,
        train: bool,
        training_seed: int,
        *older: Any,
        **older_keywords: Any,
    ) -> None:
        if older or older_keywords:
            raise UnityTrainerException(
                "This is a TrainerController of 0.17 or before, which cannot be adapted. Use the arguments of 0.18 on "
                "(trainer_factory, output_path, run_id, param_manager, train, training_seed), or tf_trainers.train."
            )
        self.trainer_factory, self.output_path, self.run_id = trainer_factory, output_path, run_id
        self.param_manager, self.train_model, self.training_seed = param_manager, train, training_seed
        self.trainers: dict[str, Any] = {}
        self.run_options: RunOptions | None = None  # `learn` has them. Otherwise they are made from the arguments.
        self.claimed_folder: RunFolder | None = None  # `learn` may have had to enter it already.
        self._advance_run: Callable[[], None] | None = None
        self._behaviors: Any = None

    def start_learning(self, env_manager: EnvManager | None) -> None:
        """Trains to the end. Without a manager, on the Unity games that `run_options` name."""
        for part in filter(None, (self, self.trainer_factory, self.param_manager, env_manager)):
            part.refuse_unused_overrides()
        options = for_this_rank(self.run_options or self._options_from_arguments())
        if options.checkpoint_settings.resume:
            options.checkpoint_settings.initialize_from = None
        try:
            with trainer_exceptions():
                train(
                    options,
                    games=partial(_managed_games, env_manager) if env_manager else unity_games,
                    trainer_classes=dict.fromkeys(TrainerType, self._start_trainer),  # type: ignore[arg-type]
                    stats_writers=[RegisteredWriters(options.checkpoint_settings.write_path)],
                    rank=process.get_rank(),
                    folder_class=self._choose_folder,  # type: ignore[arg-type]
                    controller_class=partial(self._make_loop, env_manager),
                )
        finally:
            self._advance_run = None
            for name in self.trainers:
                StatsReporter.by_category.pop(name, None)
            if (status := options.checkpoint_settings.run_logs_dir / STATUS).exists():
                GlobalTrainingStatus.load_state(str(status))

    def advance(self, env_manager: EnvManager | None) -> int:
        """One step of the games, and any learning that is due. `start_learning` calls it."""
        if not self._advance_run:
            raise UnityTrainerException("advance() works only within start_learning(). Override it, and call that.")
        self._advance_run()
        self.param_manager.core = self._behaviors.curriculum
        return len(env_manager.workers) if env_manager else 1

    def _choose_folder(self, options: RunOptions) -> AbstractContextManager[RunFolder]:
        if self.claimed_folder:
            return nullcontext(self.claimed_folder)
        return RunFolder(options) if self.run_options else _ScriptFolder(options)

    def _make_loop(self, env_manager: EnvManager | None, games: Any, behaviors: Any, *others: Any) -> Any:
        from tf_trainers.controller import TrainerController as Loop  # TensorFlow loads once the games have started.

        loop = with_hooks(Loop, advance=lambda: self.advance(env_manager))(games, behaviors, *others)
        self._advance_run, self._behaviors = partial(Loop.advance, loop), behaviors
        return loop

    def _start_trainer(self, name: str, spec: Any, settings: TrainerSettings, context: Any) -> Any:
        factory = self.trainer_factory
        given, factory.trainer_config = factory.trainer_config, {**factory.trainer_config, name: settings}
        try:
            trainer = self.trainers[name] = factory.generate(name)
        finally:
            factory.trainer_config = given
        return trainer.join_run(spec, context)

    def _options_from_arguments(self) -> RunOptions:
        factory, folder = self.trainer_factory, Path(self.output_path).resolve()
        config: Any = factory.trainer_config
        if any(isinstance(section, dict) for section in config.values()):
            options = build_options(config, {})
        else:
            default = getattr(config, "default_factory", None)
            options = RunOptions(default() if default else None, dict(config))
        options.environment_parameters = self.param_manager.settings or None
        options.env_settings.seed = factory.seed
        start = options.checkpoint_settings
        start.results_dir, start.run_id = str(folder.parent), folder.name
        start.resume, start.inference = factory.load_model, not (self.train_model and factory.train_model)
        return options


def for_this_rank(options: RunOptions) -> RunOptions:
    """A copy. A run's folder belongs to one process, so each rank above 0 gets a run id of its own."""
    own = copy.deepcopy(options)
    if rank := process.get_rank():
        own.checkpoint_settings.run_id += f"-rank{rank}"
    return own


@contextmanager
def trainer_exceptions() -> Iterator[None]:
    """Scripts catch the original's exception for a run that cannot be started or resumed."""
    try:
        yield
    except CheckpointError as error:
        raise UnityTrainerException(str(error)) from error


def _managed_games(env_manager: EnvManager, options: RunOptions, _logs: Path) -> ManagedGames:
    env_manager.seed = options.env_settings.seed
    return ManagedGames(env_manager)


class _ScriptFolder(RunFolder):
    """A folder that a script chose may hold anything. Only a behavior's earlier checkpoints are moved aside."""

    def behavior_folder(self, name: str) -> Path:
        folder = self.path / self.file_name(name)
        if not (self.resuming or self.inference) and any(folder.rglob(f"*{CKPT}{INDEX}")):
            move_aside(folder)
        if not self.inference:
            clear_debris(folder)
        return super().behavior_folder(name)

    def tidy_up(self) -> None:
        pass

    def decide_to_resume(self) -> bool:
        return self.settings.resume

    def holds_earlier_run(self) -> bool:
        return False

    def lock(self) -> filelock.BaseFileLock:
        self.logs.mkdir(parents=True, exist_ok=True)
        return filelock.FileLock(self.logs / ".lock", timeout=0, thread_local=False)
