from pathlib import Path
from typing import Any

from mlagents.trainers.adapter import with_hooks
from mlagents.trainers.conversion import NO_GAME
from mlagents.trainers.exception import UnityTrainerException
from mlagents.trainers.model_saver.model_saver import BaseModelSaver
from mlagents.trainers.policy.tf_policy import TFPolicy
from mlagents.trainers.training_status import GlobalTrainingStatus
from mlagents_envs.old_names import with_old_names
from tf_trainers import specs
from tf_trainers.saving import model_saver as core
from tf_trainers.saving.importing import GameScale
from tf_trainers.settings import TrainerSettings


@with_old_names
class TFModelSaver(BaseModelSaver):
    NEVER_CALLED = ("_load_graph", "_register_policy", "_check_model_version")
    INSTEAD = "Override register, initialize_or_load, save_checkpoint or export."

    def __init__(self, trainer_settings: TrainerSettings, model_path: str | Path, load: bool = False) -> None:
        self.model_path, self.load, self._settings = model_path, load, trainer_settings
        self.policy: TFPolicy | None = None
        self._core: Any = None

    def open(
        self, spec: specs.BehaviorSpec, package: specs.Version = NO_GAME.package, old_folder: Path | None = None
    ) -> Any:
        """Finds the checkpoint to load. A run calls this, or else registering the policy does."""
        hooked = with_hooks(core.TFModelSaver, export=self.export, copy_final_model=self.copy_final_model)
        self._core = hooked(self._settings, self.model_path, self.load, package, spec, old_folder)
        return self._core

    @property
    def core(self) -> Any:
        if not self.policy:
            raise UnityTrainerException("The saver has no policy. Call register(policy) first.")
        return self._core

    @property
    def graph(self) -> Any:
        return self.core.policy.session.graph

    @property
    def sess(self) -> Any:
        return self.core.policy.session.tf_session

    def register(self, module: Any) -> None:
        """An optimizer's variables are in its policy's session, and are saved with it."""
        if self.policy or not isinstance(module, TFPolicy):
            return
        if not self._core:
            saver = self.open(module.spec)
            if saver.source:
                module.build(saver.choose_architecture(module.configured_architecture(), GameScale(), training=False))
        self.policy = module
        self.core.register(module.core)

    def initialize_or_load(self, policy: TFPolicy | None = None) -> None:
        self.register(policy)
        saver, policy = self.core, policy or self.policy
        assert policy
        saver.initialize_or_load(policy.core)
        policy.set_step(saver.source.step if saver.resumed else 0)
        with policy.core.session.building():
            type(policy).broadcast_global_variables(0)

    def save_checkpoint(self, behavior_name: str, step: int) -> str:
        stem = self.core.save_checkpoint(behavior_name, step)
        GlobalTrainingStatus.saved_state.setdefault(behavior_name, {}).update(self.core.status())
        return stem

    def export(self, output_filepath: str, behavior_name: str) -> None:
        """Only on rank 0, where there are ranks."""
        if not (self.policy and self.policy.rank):
            core.TFModelSaver.export(self.core, output_filepath, behavior_name)

    def copy_final_model(self, source_nn_path: str) -> None:
        core.TFModelSaver.copy_final_model(self.core, source_nn_path.removesuffix(".nn").removesuffix(".onnx"))
