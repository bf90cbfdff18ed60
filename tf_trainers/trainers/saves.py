"""When a behavior is saved, and what happens when that fails."""

import logging
import time
from collections.abc import Callable
from enum import Enum, auto

from tf_trainers.errors import CheckpointError
from tf_trainers.saving.base_saver import BaseModelSaver, failed_export_forgiven
from tf_trainers.trainers.trainer import TrainerContext

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 60  # After a save that failed.


class Occasion(Enum):
    TIMED = auto()
    DURING_PLAY = auto()
    LAST = auto()


class Saves:
    def __init__(
        self,
        settle: Callable[[], None],
        write: Callable[[Occasion], None],
        context: TrainerContext,
        autosave_seconds: float,
    ) -> None:
        """settle: waits for a point that can be saved."""
        self.count = 0
        self._settle, self._write, self._context, self._autosave_seconds = settle, write, context, autosave_seconds
        self._autosave_at = time.monotonic() + autosave_seconds
        self._just_finished = self._unsaved = False

    def note_learning(self, passed_checkpoint: bool, finished: bool) -> None:
        self._unsaved, self._just_finished = True, finished
        if passed_checkpoint and not finished:
            self._try_to_save()

    def save_if_due(self) -> None:
        if self._just_finished:  # The run goes on for other behaviors, perhaps for days.
            self._just_finished = False
            self._try_to_save()
        elif self._unsaved and time.monotonic() >= self._autosave_at:  # Also while self-play lets this team rest.
            self._try_to_save(Occasion.TIMED)

    def save_for_good(self, saver: BaseModelSaver, step: int) -> None:
        try:
            self._save(Occasion.LAST)
        except CheckpointError as error:
            if folder := saver.save_elsewhere(step):
                remedy = f"It is in {folder} instead. Move those files to {self._context.folder}, then use --resume."
                raise CheckpointError(f"{error} {remedy}") from error
            raise

    def _try_to_save(self, occasion: Occasion = Occasion.DURING_PLAY) -> None:
        try:
            with failed_export_forgiven():
                self._save(occasion)
        except (CheckpointError, OSError) as error:
            # Stopping now would throw away all that was learned since the last checkpoint.
            logger.error("%s Training goes on, and saving is tried again in %d s.", error, _RETRY_SECONDS)
            self._autosave_at = time.monotonic() + _RETRY_SECONDS

    def _save(self, occasion: Occasion) -> None:
        self._settle()
        started = time.perf_counter()
        try:
            self._write(occasion)
            self._unsaved = False
        finally:
            self._autosave_at = time.monotonic() + self._autosave_seconds
            self.count += 1
            self._context.timers.add("saving", time.perf_counter() - started)
