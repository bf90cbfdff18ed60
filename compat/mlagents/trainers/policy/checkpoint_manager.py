from typing import Any

import attrs

from mlagents.trainers.moved import other_names
from mlagents.trainers.training_status import GlobalTrainingStatus, StatusType

__getattr__ = other_names(__name__)


@attrs.define
class ModelCheckpoint:
    steps: int
    file_path: str
    reward: float | None
    creation_time: float
    auxillary_file_paths: list[str] = attrs.field(factory=list)


class ModelCheckpointManager:
    """It only lists them. The saver decides which are kept."""

    @staticmethod
    def get_checkpoints(behavior_name: str) -> list[dict[str, Any]]:
        return GlobalTrainingStatus.get_parameter_state(behavior_name, StatusType.CHECKPOINTS) or []
