"""A user's file, and edits to it that leave every other byte as it was."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

Edit = tuple[int, int, bytes]  # start, end, replacement

_ENCODING_OF_MARK = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class CannotMigrateError(Exception):
    """This file cannot be migrated. The message says why; the other files go on."""


def decode(data: bytes) -> str:
    # Bytes that are not UTF-8, such as comments in a Windows code page, survive the round trip.
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


@dataclass(frozen=True)
class Source:
    path: Path
    raw: bytes

    @classmethod
    def read(cls, path: Path) -> Source:
        return cls(path, path.read_bytes())

    @property
    def mark(self) -> bytes:
        """The byte-order mark, if any."""
        return next((mark for mark in _ENCODING_OF_MARK if self.raw.startswith(mark)), b"")

    @property
    def text(self) -> str:
        return self.raw[len(self.mark) :].decode(_ENCODING_OF_MARK.get(self.mark, "utf-8"), "surrogateescape")

    def with_text(self, text: str) -> Source:
        return Source(self.path, self.mark + text.encode(_ENCODING_OF_MARK.get(self.mark, "utf-8"), "surrogateescape"))


def with_line_endings_of(model: str, text: str) -> str:
    return re.sub(r"\r?\n", "\r\n" if 2 * model.count("\r\n") > model.count("\n") else "\n", text)


class Draft:
    """Text being edited in rounds. Offsets count UTF-8 bytes, in the text as the round found it."""

    def __init__(self, text: str) -> None:
        self._original_text = text
        self._original = self.data = encode(text)
        self._pending: list[Edit] = []
        self._rounds: list[list[Edit]] = []

    @property
    def text(self) -> str:
        return decode(self.data)

    def replace(self, start: int, end: int, text: str) -> None:
        if "\n" in text:
            text = with_line_endings_of(self._original_text, text)
        self._pending.append((start, end, encode(text)))

    def insert(self, offset: int, text: str) -> None:
        self.replace(offset, offset, text)

    def finish_round(self) -> list[Edit]:
        """Applies the pending edits, and returns them in order."""
        if not self._pending:
            return []
        edits = sorted(self._pending, key=lambda edit: edit[:2])
        pieces, position = [], 0
        for start, end, replacement in edits:
            if start < position:
                raise CannotMigrateError(f"two changes overlap on line {self.original_line(start)}")
            pieces += [self.data[position:start], replacement]
            position = end
        self.data = b"".join(pieces) + self.data[position:]
        self._rounds.append(edits)
        self._pending = []
        return edits

    def original_line(self, offset: int) -> int:
        """The line of the unedited text that `offset` came from, counting from 1."""
        for edits in reversed(self._rounds):
            for start, end, replacement in edits:
                if offset < start:
                    break
                offset = start if offset < start + len(replacement) else offset + end - start - len(replacement)
        return self._original.count(b"\n", 0, offset) + 1

    def indent_at(self, offset: int) -> str:
        """The white space that begins the line holding `offset`."""
        line = self.data[self.data.rfind(b"\n", 0, offset) + 1 : offset]
        return decode(line[: len(line) - len(line.lstrip(b" \t"))])
