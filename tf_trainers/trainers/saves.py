"""When a behavior is saved, and what happens when that fails."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tf_trainers.errors import CheckpointError, ExportError
from tf_trainers.saving.model_saver import BaseModelSaver
from tf_trainers.trainers.trainer import TrainerContext

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 60  # After a save that failed.


@contextmanager
def failed_export_forgiven() -> Iterator[None]:
    try:
        yield
    except ExportError as error:
        logger.error("%s The checkpoint is safe, and training goes on.", error)


class Saves:
    def __init__(
        self,
        settle: Callable[[], None],
        write: Callable[[bool], None],
        context: TrainerContext,
        autosave_seconds: float,
    ) -> None:
        """settle: waits for a point that can be saved.  write: is told whether it is the timed save."""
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
            self._try_to_save(timed=True)

    def save_for_good(self, saver: BaseModelSaver, step: int) -> None:
        try:
            self._save()
        except CheckpointError as error:
            if folder := saver.save_elsewhere(step):
                remedy = f"It is in {folder} instead. Move those files to {self._context.folder}, then use --resume."
                raise CheckpointError(f"{error} {remedy}") from error
            raise

    def _try_to_save(self, timed: bool = False) -> None:
        try:
            with failed_export_forgiven():
                self._save(timed)
        except (CheckpointError, OSError) as error:
            # Stopping now would throw away all that was learned since the last checkpoint.
            logger.error("%s Training goes on, and saving is tried again in %d s.", error, _RETRY_SECONDS)
            self._autosave_at = time.monotonic() + _RETRY_SECONDS

    def _save(self, timed: bool = False) -> None:
        self._settle()
        started = time.perf_counter()
        try:
            self._write(timed)
            self._unsaved = False
        finally:
            self._autosave_at = time.monotonic() + self._autosave_seconds
            self.count += 1
            self._context.timers.add("saving", time.perf_counter() - started)
