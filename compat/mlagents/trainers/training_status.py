"""A script's view of training_status.json. A run reads and writes that file itself."""

import json
from enum import Enum
from pathlib import Path
from typing import Any, ClassVar

from tf_trainers.files import write_file
from tf_trainers.results.status import Status, read_status
from tf_trainers.settings.layers import overlay


class StatusType(Enum):
    LESSON_NUM = "lesson_num"
    STATS_METADATA = "metadata"
    CHECKPOINTS = "checkpoints"
    FINAL_CHECKPOINT = "final_checkpoint"
    ELO = "elo"


class GlobalTrainingStatus:
    saved_state: ClassVar[Status] = {}

    @classmethod
    def load_state(cls, path: str) -> None:
        cls.saved_state.update(read_status(Path(path)))

    @classmethod
    def save_state(cls, path: str) -> None:
        """Entries that only the file has stay. A run's own are loaded when it ends."""
        written = read_status(Path(path)) if Path(path).exists() else {}
        write_file(Path(path), json.dumps(overlay(written, cls.saved_state), indent=4))

    @classmethod
    def set_parameter_state(cls, category: str, key: StatusType, value: Any) -> None:
        cls.saved_state.setdefault(category, {})[key.value] = value

    @classmethod
    def get_parameter_state(cls, category: str, key: StatusType) -> Any:
        return cls.saved_state.get(category, {}).get(key.value)
