import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from mlagents.trainers.adapter import Adapter
from mlagents.trainers.environment_parameter_manager import EnvironmentParameterManager
from mlagents.trainers.exception import TrainerConfigError, UnityTrainerException
from mlagents.trainers.ghost.controller import GhostController
from mlagents.trainers.moved import other_names
from mlagents_envs.old_names import with_old_names
from tf_trainers.file_names import file_name
from tf_trainers.settings import TrainerSettings

__getattr__ = other_names(
    __name__,
    {f"{kind}Trainer": f"mlagents.trainers.{kind.lower()}.trainer" for kind in ("PPO", "SAC", "POCA", "Ghost")},
)


@with_old_names
class TrainerFactory(Adapter):
    NEVER_CALLED = ("_initialize_trainer",)
    INSTEAD = "Override generate(), and return a subclass of PPOTrainer, SACTrainer or POCATrainer."

    def __init__(
        self,
        trainer_config: Mapping[str, TrainerSettings],
        output_path: str | Path,
        train_model: bool,
        load_model: bool,
        seed: int,
        param_manager: EnvironmentParameterManager | None = None,
        init_path: str | None = None,
        multi_gpu: bool = False,
        force_torch: bool = False,
        force_tensorflow: bool = False,
        **older_keywords: Any,
    ) -> None:
        if older_keywords or isinstance(train_model, str):
            raise UnityTrainerException(
                "This is a TrainerFactory of 0.17 or before, which cannot be adapted. Use the arguments of 0.18 on "
                "(trainer_config, output_path, train_model, load_model, seed, param_manager), or tf_trainers.train."
            )
        self.trainer_config, self.output_path, self.init_path = trainer_config, output_path, init_path
        self.train_model, self.load_model, self.seed = train_model, load_model, seed
        self.param_manager = param_manager or EnvironmentParameterManager()
        self.ghost_controller = GhostController()

    def generate(self, behavior_name: str) -> Any:
        """With `self_play` too this is the trainer that learns. The run puts its opponents around it."""
        try:
            settings = self.trainer_config[behavior_name]
        except KeyError:
            raise TrainerConfigError(f"The config has no behavior {behavior_name!r}. Add one of that name.") from None
        if self.init_path:
            settings = attrs.evolve(settings, init_path=str(Path(self.init_path, file_name(behavior_name))))
        # Through the module, where a script may have put a class of its own.
        trainer_class = getattr(sys.modules[__name__], f"{str(settings.trainer_type).upper()}Trainer")
        cap = self.param_manager.get_minimum_reward_buffer_size(behavior_name)
        folder = str(Path(self.output_path, file_name(behavior_name)))
        return trainer_class(behavior_name, cap, settings, self.train_model, self.load_model, self.seed, folder)
