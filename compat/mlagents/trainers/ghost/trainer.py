from operator import attrgetter
from pathlib import Path
from typing import Any

from mlagents.trainers.exception import TrainerConfigError
from mlagents.trainers.ghost.controller import GhostController
from mlagents.trainers.trainer.trainer import Trainer
from tf_trainers.settings import TrainerSettings


class GhostTrainer(Trainer):
    """What a script's own factory puts around a trainer with `self_play`. It works within a run only."""

    NEVER_CALLED = (
        *("advance", "create_policy", "add_policy", "save_model", "end_episode", "_process_trajectory"),
        *("_save_snapshot", "_swap_snapshots", "change_current_elo", "get_opponent_elo", "change_opponent_elo"),
    )
    INSTEAD = (
        "Return the GhostTrainer from TrainerFactory.generate, override the hooks of the trainer inside it, "
        "and read Self-play/ELO in a StatsWriter."
    )

    step = get_step = property(attrgetter("trainer.step"))
    should_still_train = property(attrgetter("trainer.should_still_train"))

    def __init__(
        self,
        trainer: Any,
        brain_name: str,
        controller: GhostController,
        reward_buff_cap: int,
        trainer_settings: TrainerSettings,
        training: bool,
        artifact_path: str | Path,
    ) -> None:
        if not trainer.trainer_settings.self_play:
            raise TrainerConfigError(f"A GhostTrainer needs self_play in the settings of the trainer of {brain_name}.")
        super().__init__(brain_name, trainer_settings, training, trainer.load, artifact_path, reward_buff_cap)
        self.trainer, self.controller, self.reward_buffer = trainer, controller, trainer.reward_buffer

    def get_policy(self, name_behavior_id: str) -> Any:
        """The policy that learns, for any team."""
        return self.trainer.get_policy(name_behavior_id)

    def join_run(self, *run: Any) -> Any:
        self.refuse_unused_overrides()
        self.controller.refuse_unused_overrides()
        return self.trainer.join_run(*run)
