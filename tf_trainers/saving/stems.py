"""The files of one checkpoint as a set, which counts once its manifest is there."""

import json
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import attrs

from tf_trainers.errors import CheckpointError, DamageError, read_failure
from tf_trainers.file_names import ARRAYS, CKPT, MANIFEST, MODELS, VARIABLES
from tf_trainers.files import UNFINISHED, write_file, written_aside

FORMAT_VERSION = 1
PARTS = (*(CKPT + suffix for suffix in VARIABLES), ARRAYS)
_BESIDE_MANIFEST = (*PARTS, *MODELS)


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
            raise read_failure(error, f"{self.file(MANIFEST)} is damaged or missing ({error}).") from error
        checksum = manifest.pop("checksum", None)
        if checksum not in (None, _checksum(manifest)):
            raise DamageError(f"{self.file(MANIFEST)} is damaged (its checksum does not match).")
        if version > FORMAT_VERSION:  # After the checksum, since damage may have changed this number too.
            raise CheckpointError(f"{self.path} was saved by a newer tf-trainers. Upgrade, or move its files away.")
        if checksum is None:  # Only a later format may go without.
            raise DamageError(f"{self.file(MANIFEST)} is damaged (its checksum is missing).")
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
            for suffix in _BESIDE_MANIFEST:
                if (source := self.file(suffix)).exists():
                    with written_aside(folder / source.name) as draft:
                        shutil.copyfile(source, draft)

    def move_to(self, folder: Path) -> None:
        """The manifest goes last, so that after a kill what is left is still known as this checkpoint."""
        folder.mkdir(parents=True, exist_ok=True)
        for suffix in (*_BESIDE_MANIFEST, MANIFEST):
            if (file := self.file(suffix)).exists():
                file.replace(folder / file.name)

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            self.file(MANIFEST).replace(self.file(UNFINISHED))
        for suffix in (*_BESIDE_MANIFEST, UNFINISHED):
            self.file(suffix).unlink(missing_ok=True)


def stems_in(folder: Path) -> list[Stem]:
    """The finished checkpoints in a folder, oldest first."""
    stems = (Stem(file.with_name(file.name.removesuffix(MANIFEST))) for file in folder.glob(f"*{MANIFEST}"))
    return sorted((stem for stem in stems if stem.path.name.rpartition("-")[2].isdecimal()), key=lambda s: s.step)


def manifest_bytes(content: dict[str, Any]) -> bytes:
    """What `Stem.manifest` reads."""
    manifest = {"format_version": FORMAT_VERSION, **content}
    return json.dumps(manifest | {"checksum": _checksum(manifest)}, indent=1).encode()


def _checksum(manifest: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(manifest).encode())
