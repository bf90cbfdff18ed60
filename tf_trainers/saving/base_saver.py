"""What a trainer needs of a saver."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from tf_trainers.errors import ExportError
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.saving.checkpoint import Checkpoint, State
from tf_trainers.saving.importing import GameScale

logger = logging.getLogger(__name__)


@contextmanager
def failed_export_forgiven() -> Iterator[None]:
    try:
        yield
    except ExportError as error:
        logger.error("%s The checkpoint is safe, and training goes on.", error)


class SavedState(NamedTuple):
    """Something outside the graph that belongs in each checkpoint. It is restored on a resume only."""

    owner: str
    get: Callable[[], State]
    restore: Callable[[State], None]


class BaseModelSaver(ABC):
    source: Checkpoint | None = None  # What `initialize_or_load` will load.
    resumed = False  # Whether that is this run's own, so that its step and states count.

    @abstractmethod
    def register(self, module: object) -> None:
        """Gets the policy, the optimizer and each `SavedState`."""

    @abstractmethod
    def initialize_or_load(self, policy: TFPolicy | None = None) -> None: ...

    @abstractmethod
    def save_checkpoint(self, behavior_name: str, step: int) -> str:
        """Saves and exports. Returns the path that the checkpoint's files start with."""

    @abstractmethod
    def export(self, output_filepath: str, behavior_name: str) -> None:
        """Writes the policy as Unity's model files. The path has no suffix."""

    def choose_architecture(self, configured: Architecture, scale: GameScale, training: bool) -> Architecture:
        """The networks to build, given those that the config asks for."""
        return configured

    def save_during_play(self, behavior_name: str, step: int) -> None:
        """Like `save_checkpoint`, but the models may follow after it returns, while `is_publishing`."""
        self.save_checkpoint(behavior_name, step)

    @property
    def is_publishing(self) -> bool:
        return False

    def autosave(self, behavior_name: str, step: int) -> None:
        """The timed save."""
        self.save_checkpoint(behavior_name, step)

    def finish_last_save(self, behavior_name: str) -> None:
        """On a resume, does what a kill may have left undone after the loaded checkpoint was written."""
        return

    def save_elsewhere(self, step: int) -> Path | None:
        """The last resort when the run's own folder takes no checkpoint. Returns the folder that did."""
        return None

    def status(self) -> dict[str, Any]:
        """This behavior's entry in training_status.json."""
        return {}

    def close(self) -> None:
        return
