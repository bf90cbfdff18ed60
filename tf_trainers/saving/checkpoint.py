"""What a checkpoint holds, and how that is stored: variables, arrays, and a manifest for the rest."""

import shutil
import time
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import cattrs
import numpy as np

from tf_trainers.errors import CheckpointError, ResourceError, read_failure
from tf_trainers.file_names import ARRAYS, CKPT
from tf_trainers.files import DRAFTS, flush_to_disk
from tf_trainers.policy.architecture import Architecture
from tf_trainers.saving.stems import PARTS, Stem, manifest_bytes
from tf_trainers.saving.variables import read_variables, write_variables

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


def step_in_name(file: Path) -> int:
    """Of the original's `<name>-<step>.<suffix>`, or 0."""
    digits = file.stem.rpartition("-")[2]
    return int(digits) if digits.isdecimal() else 0


def write_checkpoint(
    stem: Stem,
    variables: Mapping[str, np.ndarray] | None,
    architecture: Architecture,
    states: dict[str, State],
    trainer: str = "",
) -> None:
    """Without `variables`, those that are there stay."""
    drafts = stem.path.parent / DRAFTS
    arrays = {f"{owner}/{k}": v for owner, state in states.items() for k, v in state.items() if _is_array(v)}
    manifest = {
        "step": stem.step,
        "trainer": trainer,
        "creation_time": time.time(),
        "architecture": cattrs.unstructure(architecture),
        "states": {owner: {k: v for k, v in state.items() if not _is_array(v)} for owner, state in states.items()},
        "has_arrays": bool(arrays),
    }
    try:
        shutil.rmtree(drafts, ignore_errors=True)  # Of a process that was killed.
        drafts.mkdir(parents=True)
        draft = Stem(drafts / stem.path.name)
        if variables:
            write_variables(draft.file(CKPT), variables)
        if arrays:
            np.savez(draft.file(ARRAYS), **arrays)
        parts = [suffix for suffix in PARTS if draft.file(suffix).exists()]
        for suffix in parts:
            flush_to_disk(draft.file(suffix))
        with stem.completed_by(manifest_bytes(manifest)):
            for suffix in parts:
                draft.file(suffix).replace(stem.file(suffix))
    except OSError as error:
        raise CheckpointError(f"Cannot write the checkpoint {stem.path}: {error}. Is the disk full?") from error
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


def read_checkpoint(stem: Stem) -> Checkpoint:
    manifest = stem.manifest()
    try:
        architecture = cattrs.structure(manifest["architecture"], Architecture)
        states = {owner: dict(state) for owner, state in manifest["states"].items()}
        if manifest["has_arrays"]:
            with np.load(stem.file(ARRAYS), allow_pickle=False) as arrays:
                if broken := arrays.zip.testzip():
                    raise ValueError(f"the checksum of {broken} does not match")
                for name, array in arrays.items():
                    owner, _, key = name.partition("/")
                    states[owner][key] = array
        variables, trainer = read_variables(stem.file(CKPT)), str(manifest.get("trainer", ""))
        return Checkpoint(stem.path, architecture, int(manifest["step"]), variables, states, trainer)
    except (
        *(OSError, EOFError, ValueError, LookupError, TypeError, AttributeError, RuntimeError),
        *(zipfile.BadZipFile, zlib.error, cattrs.BaseValidationError),
    ) as error:
        raise read_failure(error, f"The checkpoint {stem.path} is damaged ({error}).") from error


def holds(stem: Stem, variables: Mapping[str, np.ndarray]) -> bool:
    """Whether the checkpoint is whole and has exactly these values."""
    with suppress(CheckpointError, ResourceError):
        stored = read_checkpoint(stem).variables
        return stored.keys() == variables.keys() and all(
            np.array_equal(stored[name], value, equal_nan=value.dtype.kind == "f") for name, value in variables.items()
        )
    return False


def _is_array(value: object) -> bool:
    return isinstance(value, np.ndarray)
