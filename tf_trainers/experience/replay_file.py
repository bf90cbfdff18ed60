"""The replay buffer on disk: an HDF5 file with a dataset per column, oldest row first."""

import io
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from tf_trainers.errors import CheckpointError
from tf_trainers.experience.replay import Experience, ReplayBuffer
from tf_trainers.experience.replay_original import read_original
from tf_trainers.experience.steps import Steps
from tf_trainers.files import move_aside, written_aside
from tf_trainers.specs import BehaviorSpec

logger = logging.getLogger(__name__)

FILE_NAME = "last_replay_buffer.hdf5"
NEXT_FILE_NAME = "next_replay_buffer.hdf5"  # A whole file that waits for its checkpoint.
FORMAT_VERSION = 1
_PIECE_BYTES = 8 << 20  # A file is read in pieces, so that a buffer is never in memory twice.
_CHUNK_BYTES = 1 << 19  # The unit of compression and checksums.


class ReplayFile:
    """A buffer is worth less than a run, so every failure here is a warning and training goes on."""

    def __init__(self, folder: Path, spec: BehaviorSpec, buffer: ReplayBuffer) -> None:
        self.path, self._spec, self._buffer = folder / FILE_NAME, spec, buffer
        self._next = folder / NEXT_FILE_NAME
        self._saved_step: int | None = None
        self._may_overwrite = False  # Not the original's file, nor one that could not be loaded.

    def load(self, step: int, old_folder: Path | None = None) -> None:
        """Fills the buffer for a run that resumes at `step`. `old_folder` is where the original saved that run."""
        self._settle_next(step)
        path = old_folder / FILE_NAME if old_folder and not self.path.exists() else self.path
        if not path.exists():
            logger.warning("There is no %s, so the replay buffer starts empty.", path)
            return
        try:
            with h5py.File(path, "r", locking=False) as file:
                saved_step = self._read(file)
        except (OSError, RuntimeError, ValueError, LookupError, TypeError, MemoryError) as error:
            self._buffer.clear()
            logger.warning("%s cannot be used, so the replay buffer starts empty: %s", path, error)
            return
        self._saved_step, self._may_overwrite = step if saved_step == step else None, saved_step is not None
        logger.info("Loaded %s steps of experience from %s.", f"{self._buffer.held:,}", path)
        if saved_step not in (None, step):
            logger.warning("That replay buffer is from step %d, and the checkpoint from step %d.", saved_step, step)

    def save(self, step: int, write_checkpoint: Callable[[], None] = lambda: None) -> None:
        """Saves the buffer together with the checkpoint of `step`.

        The last file stays until that checkpoint counts, and by then the next one is whole. So whichever
        checkpoint a kill leaves as the newest, its buffer is there.
        """
        is_waiting = step != self._saved_step and self._write_next(step)
        try:
            write_checkpoint()
        except CheckpointError as error:
            if not is_waiting:
                raise
            is_waiting = False
            self._drop_next()  # The disk may lack room for both, and the weights matter more.
            write_checkpoint()
            self._warn_of(error)
        finally:
            if is_waiting and self._promote_next(self._may_overwrite):
                self._saved_step, self._may_overwrite = step, True

    def _write_next(self, step: int) -> bool:
        try:
            with written_aside(self._next) as draft, _ErrorsHeldBack(draft, "w+") as raw, h5py.File(raw, "w") as file:
                self._write(file, step)
        except (OSError, RuntimeError) as error:
            self._warn_of(error)
            return False
        return True

    def _settle_next(self, checkpoint_step: int) -> None:
        """A file that a kill left waiting becomes the last one if it is that checkpoint's, and is otherwise removed."""
        if not self._next.exists():
            return
        try:
            with h5py.File(self._next, "r", locking=False) as file:  # Many network file systems have no locks.
                step, may_overwrite = file.attrs["step"], file.attrs["may_overwrite"]
        except (OSError, RuntimeError, LookupError) as error:
            logger.warning("%s cannot be read, so it is not used: %s", self._next, error)
            return
        if step == checkpoint_step:
            self._promote_next(may_overwrite)
        else:
            self._drop_next()

    def _promote_next(self, may_overwrite: bool) -> bool:
        try:
            if not may_overwrite and self.path.exists():
                move_aside(self.path)
            self._next.replace(self.path)
        except OSError as error:
            logger.warning("The replay buffer in %s could not be put in its place: %s.", self._next, error)
            return False
        return True

    def _drop_next(self) -> None:
        with suppress(OSError):  # The next save replaces it.
            self._next.unlink()

    def _warn_of(self, error: Exception) -> None:
        logger.warning("The replay buffer could not be saved to %s. Is the disk full? %s", self.path, error)

    def _write(self, file: h5py.File, step: int) -> None:
        parts = list(self._buffer.contents())
        rows = sum(part.steps.rows for part in parts)
        file.attrs.update(format_version=FORMAT_VERSION, step=step, may_overwrite=self._may_overwrite)
        for name, column in _by_name(self._buffer.ring).items():
            shape, options = (rows, *column.shape[1:]), {}
            if all(shape):  # HDF5 has no empty chunks.
                chunk = int(np.clip(_CHUNK_BYTES // column[:1].nbytes, 1, rows))
                # Compressing floats takes ten times as long as writing them, and most do not shrink.
                compression = "lzf" if column.dtype == np.uint8 else None
                options = {"chunks": (chunk, *shape[1:]), "compression": compression, "fletcher32": True}
            dataset, start = file.create_dataset(name, shape, column.dtype, **options), 0
            for part in parts:
                dataset[start : start + part.steps.rows] = _by_name(part)[name]
                start += part.steps.rows

    def _read(self, file: h5py.File) -> int | None:
        """Returns the step at which the file was saved, or None for a file of the original's."""
        layout = self._buffer.ring
        piece_rows = max(_PIECE_BYTES // layout.resized(1).nbytes, 1)
        version = file.attrs.get("format_version")
        if version is None:
            pieces = read_original(file, self._spec, layout, piece_rows)
        elif version > FORMAT_VERSION:
            raise ValueError("it was saved by a newer tf-trainers.")
        else:
            pieces = _read_pieces(file, layout, piece_rows)
        for piece in pieces:
            for name, column in _by_name(piece).items():
                if column.dtype.kind == "f" and not np.isfinite(column).all():
                    raise ValueError(f"its {name} holds NaN or infinity.")
            self._buffer.add(piece)
        return None if version is None else int(file.attrs["step"])


class _ErrorsHeldBack(io.FileIO):
    """Raises a write's error only on leaving its block. Told of a full disk, HDF5 crashes the process."""

    _error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        try:
            while rest and not self._error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._error = error
        return size

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._error = self._error or error
            return 0

    def __exit__(self, *exception: object) -> None:
        self.close()
        if self._error:
            raise self._error


def _read_pieces(file: h5py.File, layout: Experience, piece_rows: int) -> Iterator[Experience]:
    """Whole segments, about `piece_rows` at a time."""
    acted = file["acted"][:]
    expected = {name: ((len(acted), *column.shape[1:]), column.dtype) for name, column in _by_name(layout).items()}
    for name in sorted({*expected, *file}):
        if name not in file or (file[name].shape, file[name].dtype) != expected.get(name):
            raise ValueError(f"its {name} does not fit this behavior's sensors, actions and memory_size.")
    ends = np.flatnonzero(~acted) + 1
    start = 0
    for stop in ends[np.diff(ends // piece_rows, append=-1) != 0].tolist():
        piece = layout.resized(stop - start)
        for name, column in _by_name(piece).items():
            column[:] = file[name][start:stop]
        yield piece
        start = stop


def _by_name(experience: Experience) -> dict[str, np.ndarray]:
    obs, *others, _mates = experience.steps
    sensors = {f"obs_{number}": column for number, column in enumerate(obs)}
    return sensors | dict(zip(Steps._fields[1:-1], others, strict=True)) | {"critic_memory": experience.critic_memory}
