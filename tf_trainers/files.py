"""Writing files so that a crash leaves the old one or the new one, never half of either."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

logger = logging.getLogger(__name__)

DRAFTS = ".drafts"  # A folder for files that a library names itself.
UNFINISHED = ".unfinished"  # While `<stem>.unfinished` exists, the other files of that stem are not a whole set.


@contextmanager
def written_aside(path: Path) -> Iterator[Path]:
    """Yields a draft path to write and close. It replaces `path` once the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        yield draft
        flush_to_disk(draft)
        os.replace(draft, path)
    except OSError as error:
        if error.errno and not error.filename:  # A failed write does not say where.
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def flush_to_disk(path: Path) -> None:
    # Windows syncs only a file that is open for writing.
    with open(path, "r+b") as file:
        os.fsync(file.fileno())


def write_file(path: Path, content: bytes | str) -> None:
    with written_aside(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def append_to_file(path: Path, content: bytes) -> None:
    """Adds all of `content` or none, because half a record would hide every later one."""
    size = path.stat().st_size if path.exists() else 0
    try:
        with open(path, "ab") as file:
            file.write(content)
    except OSError as error:
        if size:
            os.truncate(path, size)
        else:
            path.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None


def move_aside(path: Path) -> Path:
    """Renames a file or folder to the first free name of `<name>.old-1`, `<name>.old-2` and so on."""
    names = (path.with_name(f"{path.name}.old-{number}") for number in count(1))
    aside = next(name for name in names if not os.path.lexists(name))
    path.rename(aside)
    logger.info("An earlier run's %s is kept as %s.", path, aside)
    return aside


def clear_debris(folder: Path) -> None:
    """Removes what a killed process left half written or half deleted. Nobody else may be writing in `folder`."""
    for path in list(folder.rglob("*")):
        if path.name == DRAFTS:
            shutil.rmtree(path, ignore_errors=True)
        elif path.name.startswith(".") and path.suffix == ".draft" and path.is_file():
            path.unlink()
        elif path.suffix == UNFINISHED and path.is_file():
            for part in list(path.parent.iterdir()):
                if part != path and part.name.startswith(f"{path.stem}."):
                    part.unlink()
            path.unlink()
