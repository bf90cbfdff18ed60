"""One checkpoint on disk: TensorFlow's variable files, and a manifest that is written last and makes it count."""

import errno
import json
import shutil
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import cattrs
import numpy as np

from tf_trainers.errors import CheckpointError, ResourceError
from tf_trainers.files import DRAFTS, UNFINISHED, flush_to_disk, write_file, written_aside
from tf_trainers.graph.tensorflow import tf
from tf_trainers.policy.architecture import Architecture

FORMAT_VERSION = 1
MANIFEST = ".ckpt.json"
_ARRAYS = ".ckpt.npz"
_VARIABLES = (".ckpt.index", ".ckpt.data-00000-of-00001")
MODELS = (".onnx", ".nn")
ORIGINALS = "original"  # Inside a behavior's folder, for the original's files that a save has replaced.
IMITATION = "imitation"

State = dict[str, Any]  # Its values are JSON data, or arrays.


class Releases(NamedTuple):
    """The first and the last release of ML-Agents that may have written a checkpoint, such as (0, 9) and (0, 14)."""

    first: tuple[int, ...]
    last: tuple[int, ...]

    def __str__(self) -> str:
        return " to ".join(".".join(map(str, release)) for release in sorted(set(self)))


@attrs.frozen
class Checkpoint:
    """What a checkpoint of any era holds, in today's form."""

    source: Path
    architecture: Architecture
    step: int
    variables: dict[str, np.ndarray]
    states: dict[str, State] = attrs.field(factory=dict)  # By owner, such as the curriculum or self-play.
    trainer: str = ""  # A `trainer_type`, or IMITATION. Empty if the file does not tell.
    releases: Releases | None = None  # None for tf-trainers' own. Up to 0.13, `step` counts ticks.
    split_is_known: bool = True  # Otherwise one vector, after the cameras, stands for all the vector sensors.

    @property
    def era(self) -> str:
        """For people to read."""
        return f"ML-Agents {self.releases}" if self.releases else "tf-trainers"


@attrs.frozen
class Stem:
    """`<folder>/<behavior>-<step>`, which every file of one checkpoint starts with."""

    path: Path

    def file(self, suffix: str) -> Path:
        return self.path.with_name(self.path.name + suffix)  # A behavior's name may hold dots.

    @property
    def step(self) -> int:
        return int(self.path.name.rpartition("-")[2])

    def manifest(self) -> dict[str, Any]:
        try:
            manifest = json.loads(self.file(MANIFEST).read_bytes())
            version = int(manifest["format_version"])
        except (OSError, ValueError, LookupError, TypeError, RecursionError, OverflowError) as error:
            raise CheckpointError(f"{self.file(MANIFEST)} is damaged or missing ({error}).") from error
        if version > FORMAT_VERSION:
            raise NewerFormatError(f"{self.path} was saved by a newer tf-trainers. Upgrade to open it.")
        if manifest.pop("checksum", None) not in (None, _checksum(manifest)):
            raise CheckpointError(f"{self.file(MANIFEST)} is damaged (its checksum does not match).")
        return manifest

    @contextmanager
    def completed_by(self, manifest: bytes) -> Iterator[None]:
        """The block puts the other files in place. Until it succeeds, they are marked as debris."""
        if self.file(MANIFEST).exists():
            yield
            write_file(self.file(MANIFEST), manifest)
            return
        write_file(self.file(UNFINISHED), manifest)
        try:
            yield
            self.file(UNFINISHED).replace(self.file(MANIFEST))
        except OSError:
            with suppress(OSError):
                self.delete()
            raise

    def copy_to(self, folder: Path) -> None:
        with Stem(folder / self.path.name).completed_by(self.file(MANIFEST).read_bytes()):
            for suffix in (*_VARIABLES, _ARRAYS, *MODELS):
                if (source := self.file(suffix)).exists():
                    with written_aside(folder / source.name) as draft:
                        shutil.copyfile(source, draft)

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            self.file(MANIFEST).replace(self.file(UNFINISHED))
        for suffix in (*_VARIABLES, _ARRAYS, *MODELS, UNFINISHED):
            self.file(suffix).unlink(missing_ok=True)


class NewerFormatError(CheckpointError):
    """Not damage, so falling back to an older checkpoint would be wrong."""


class UnclearCheckpointError(CheckpointError):
    """Not damage either: the checkpoint is whole, but does not say all that is needed."""


def step_in_name(file: Path) -> int:
    """Of the original's `<name>-<step>.<suffix>`, or 0."""
    digits = file.stem.rpartition("-")[2]
    return int(digits) if digits.isdecimal() else 0


def stems_in(folder: Path) -> list[Stem]:
    """The finished checkpoints in a folder, oldest first."""
    stems = (Stem(file.with_name(file.name.removesuffix(MANIFEST))) for file in folder.glob(f"*{MANIFEST}"))
    return sorted((stem for stem in stems if stem.path.name.rpartition("-")[2].isdecimal()), key=lambda s: s.step)


def write_checkpoint(
    stem: Stem,
    save_variables: Callable[[str], object] | None,
    architecture: Architecture,
    states: dict[str, State],
    trainer: str = "",
) -> None:
    """`save_variables` writes TensorFlow's files under the prefix that it is given. None keeps those there."""
    drafts = stem.path.parent / DRAFTS
    arrays = {f"{owner}/{k}": v for owner, state in states.items() for k, v in state.items() if _is_array(v)}
    manifest = {
        "format_version": FORMAT_VERSION,
        "step": stem.step,
        "trainer": trainer,
        "creation_time": time.time(),
        "architecture": cattrs.unstructure(architecture),
        "states": {owner: {k: v for k, v in state.items() if not _is_array(v)} for owner, state in states.items()},
        "has_arrays": bool(arrays),
    }
    manifest["checksum"] = _checksum(manifest)
    try:
        shutil.rmtree(drafts, ignore_errors=True)  # Of a process that was killed.
        drafts.mkdir(parents=True)
        draft = Stem(drafts / stem.path.name)
        if save_variables:
            save_variables(str(draft.file(".ckpt")))
        if arrays:
            np.savez(draft.file(_ARRAYS), **arrays)
        parts = [suffix for suffix in (*_VARIABLES, _ARRAYS) if draft.file(suffix).exists()]
        for suffix in parts:
            flush_to_disk(draft.file(suffix))
        with stem.completed_by(json.dumps(manifest, indent=1).encode()):
            for suffix in parts:
                draft.file(suffix).replace(stem.file(suffix))
    except (OSError, tf.errors.OpError) as error:
        raise CheckpointError(f"Cannot write the checkpoint {stem.path}: {_cause(error)}. Is the disk full?") from error
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


def read_checkpoint(stem: Stem) -> Checkpoint:
    manifest = stem.manifest()
    try:
        architecture = cattrs.structure(manifest["architecture"], Architecture)
        states = {owner: dict(state) for owner, state in manifest["states"].items()}
        if manifest["has_arrays"]:
            with np.load(stem.file(_ARRAYS), allow_pickle=False) as arrays:
                if broken := arrays.zip.testzip():
                    raise ValueError(f"the checksum of {broken} does not match")
                for name, array in arrays.items():
                    owner, _, key = name.partition("/")
                    states[owner][key] = array
        variables, trainer = read_variables(stem.file(".ckpt")), str(manifest.get("trainer", ""))
        return Checkpoint(stem.path, architecture, int(manifest["step"]), variables, states, trainer)
    except (
        *(OSError, EOFError, ValueError, LookupError, TypeError, AttributeError, RuntimeError),
        *(zipfile.BadZipFile, zlib.error, cattrs.BaseValidationError),
    ) as error:
        raise CheckpointError(f"The checkpoint {stem.path} is damaged ({error}).") from error


def read_variables(prefix: Path) -> dict[str, np.ndarray]:
    """Every variable of a TensorFlow checkpoint, each checked against its stored checksum."""
    # TensorFlow reads a path as a pattern, so it would not find one with brackets. It gets a plain copy.
    with tempfile.TemporaryDirectory() as folder:
        try:
            for suffix in _VARIABLES:
                suffix = suffix.removeprefix(".ckpt")
                shutil.copyfile(f"{prefix}{suffix}", Path(folder, f"copy{suffix}"))
            reader = tf.train.load_checkpoint(str(Path(folder, "copy")))
            variables = {name: np.asarray(reader.get_tensor(name)) for name in reader.get_variable_to_shape_map()}
            del reader  # Windows cannot remove the copy while it is open.
        except (OSError, RuntimeError, ValueError, IndexError, tf.errors.OpError) as error:
            if getattr(error, "errno", None) == errno.ENOSPC:  # No reason to fall back to an older checkpoint.
                raise ResourceError(f"Cannot open {prefix}: the disk of {Path(folder).parent} is full.") from error
            raise CheckpointError(f"The checkpoint {prefix} is damaged or incomplete ({_cause(error)}).") from error
    return variables


def _checksum(manifest: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(manifest).encode())


def _cause(error: Exception) -> str:
    """TensorFlow wraps its reason in a dump of the graph's Python stack."""
    if isinstance(error, tf.errors.OpError):
        lines = [line for line in error.message.splitlines() if line.strip() and "[[" not in line]
        return lines[-1] if lines else type(error).__name__
    return str(error)


def _is_array(value: object) -> bool:
    return isinstance(value, np.ndarray)
