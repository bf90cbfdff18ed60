"""The saver that `tf_trainers` sees. It calls the one from `create_model_saver` with the objects of a script."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

from mlagents.trainers.model_saver.tf_model_saver import TFModelSaver
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.saving.base_saver import BaseModelSaver, SavedState
from tf_trainers.saving.importing import GameScale
from tf_trainers.specs import BehaviorSpec
from tf_trainers.trainers.trainer import TrainerContext


class RunSaver(BaseModelSaver):
    def __init__(self, trainer: Any, spec: BehaviorSpec, context: TrainerContext) -> None:
        self._trainer, self._saver = trainer, trainer.model_saver
        self._core: BaseModelSaver | None = None  # None behind a saver that is all the script's own.
        if isinstance(self._saver, TFModelSaver):
            self._saver.refuse_unused_overrides()
            self._core = self._saver.open(spec, context.package, context.old_folder)

    @property
    def _extras(self) -> Any:
        """Does what the original's savers had no method for."""
        return self._core or super()

    def choose_architecture(self, configured: Architecture, scale: GameScale, training: bool) -> Architecture:
        return self._extras.choose_architecture(configured, scale, training)

    def register(self, module: object) -> None:
        if not isinstance(module, SavedState):
            self._saver.register(self._trainer.policy if isinstance(module, TFPolicy) else self._trainer.optimizer)
        elif self._core:
            self._core.register(module)

    def initialize_or_load(self, policy: TFPolicy | None = None) -> None:
        self._saver.initialize_or_load(self._trainer.policy)
        if self._core and self._core.source:
            self.source, self.resumed = self._core.source, self._core.resumed
        elif step := self._trainer.policy.get_current_step():
            self.source, self.resumed = SimpleNamespace(step=step), True  # type: ignore[assignment]

    def save_checkpoint(self, behavior_name: str, step: int) -> str:
        return self._saver.save_checkpoint(behavior_name, step)

    def autosave(self, behavior_name: str, step: int) -> None:
        self._extras.autosave(behavior_name, step)

    def finish_last_save(self, behavior_name: str) -> None:
        self._extras.finish_last_save(behavior_name)

    def save_elsewhere(self, step: int) -> Path | None:
        return self._extras.save_elsewhere(step)

    def export(self, output_filepath: str, behavior_name: str) -> None:
        self._saver.export(output_filepath, behavior_name)

    def status(self) -> dict[str, Any]:
        return self._extras.status()

    def close(self) -> None:
        self._extras.close()
