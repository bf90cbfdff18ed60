"""Writing files so that a crash leaves the old one or the new one, never half of either."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def written_aside(path: Path) -> Iterator[Path]:
    """Yields a draft path to write and close. It replaces `path` once the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        yield draft
        flush_to_disk(draft)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def flush_to_disk(path: Path) -> None:
    # Windows syncs only a file that is open for writing.
    with open(path, "r+b") as file:
        os.fsync(file.fileno())


def write_file(path: Path, content: bytes | str) -> None:
    with written_aside(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
