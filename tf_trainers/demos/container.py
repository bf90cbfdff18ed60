"""The framing of a .demo file: metadata, the behavior's parameters, then the records. Damage raises ValueError."""

import logging
from array import array
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from tf_trainers.demos import limits
from tf_trainers.unity.schema import build_messages, delimited

logger = logging.getLogger(__name__)

BRAIN_OFFSET = 33
_MESSAGES = build_messages(
    {
        "Meta": "1 version int32, 2 name string, 3 records int32",
        # Up to SDK 0.11 a record is a bare AgentInfo, which holds its own action.
        "BareRecords": "1 records Bare[]",
        "Bare": "4 vector bytes, 10 id int32",
        "PairRecords": "1 records Pair[]",
        "Pair": "1 info bytes, 2 action Action",
        "Action": "1 vector bytes, 6 continuous bytes, 7 discrete int32[]",
    }
)


class Container:
    def __init__(self, path: Path) -> None:
        if path.stat().st_size > limits.FILE_BYTES:
            raise ValueError(f"it is larger than the limit of {limits.FILE_BYTES:,} bytes")
        self._data = data = path.read_bytes()
        if data.startswith(b"version https://git-lfs"):
            raise ValueError("it is only a Git LFS pointer, which `git lfs pull` replaces with the recording")
        if len(data) <= BRAIN_OFFSET or data[0] >= BRAIN_OFFSET:
            raise ValueError("its header is damaged, or it is not a .demo file")
        meta_bytes = data[1 : 1 + data[0]]
        meta = _MESSAGES["Meta"].FromString(meta_bytes)
        if meta.version not in (0, 1):
            raise ValueError(f"its format version is {meta.version}, and only 0 and 1 are known")
        self.name: str = meta.name

        # Unity counts the records, and repeats the metadata at the end, only when it closes the file cleanly.
        self.has_trailer = bool(meta_bytes) and data.endswith(meta_bytes)
        start, stop = self._message_at(BRAIN_OFFSET)
        if stop > len(data):
            raise ValueError("it is cut short within its header")
        self.brain = data[start:stop]
        end = len(data) - len(meta_bytes) if self.has_trailer and not meta.records else len(data)
        self._bounds = self._find_records(stop, end, meta.records)
        self.count = len(self._bounds) - 1
        if self.count < meta.records:
            raise ValueError(f"it is cut short, with {self.count:,} of its {meta.records:,} records")
        if self.count < 2:
            raise ValueError("it holds no steps")
        if not meta.records:
            logger.warning("The recording %s was never closed. Using its %d whole records.", path, self.count)
        first = _MESSAGES["BareRecords"].FromString(self._payload(0, 1)).records[0]
        self.is_bare = bool(first.vector or first.id)

    def records(self) -> Iterator[bytes]:
        """Each record's message, undecoded."""
        return (self._data[slice(*self._message_at(at))] for at in self._bounds[:-1])

    def infos(self, start: int, stop: int) -> bytes:
        """These records' observations, rewards and flags, as the list that a game would send."""
        payload = self._payload(start, stop)
        if self.is_bare:
            return payload
        return b"".join([delimited(1, pair.info) for pair in _MESSAGES["PairRecords"].FromString(payload).records])

    def actions(self, batch: int = 4096) -> Iterator[list[Any]]:
        """Each record's action, a batch at a time. That of a bare record has only `vector`."""
        for start in range(0, self.count, batch):
            payload = self._payload(start, start + batch)
            if self.is_bare:
                yield _MESSAGES["BareRecords"].FromString(payload).records[:]
            else:
                yield [pair.action for pair in _MESSAGES["PairRecords"].FromString(payload).records]

    def _payload(self, start: int, stop: int) -> bytes:
        """A record already has its length in front, so one tag makes it an item of a list."""
        return b"\n" + b"\n".join([self._data[a:b] for a, b in pairwise(self._bounds[start : stop + 1])])

    def _message_at(self, at: int) -> tuple[int, int]:
        """Where the message whose length stands at `at` starts and stops. If it is cut short, past the file's end."""
        size = shift = 0
        for byte in self._data[at : at + 5]:
            size |= (byte & 0x7F) << shift
            shift += 7
            at += 1
            if byte < 0x80:
                return at, at + size
        return at, len(self._data) + 1

    def _find_records(self, at: int, end: int, expected: int) -> array[int]:
        if not 0 <= expected <= limits.RECORDS:
            raise ValueError(f"it declares {expected:,} records, and the limit is {limits.RECORDS:,}")
        bounds = array("q", [at])
        for _ in range(expected or limits.RECORDS + 1):
            start, at = self._message_at(at)
            if at > end or at == start:  # A crash leaves half a record, or zeros.
                break
            bounds.append(at)
        if len(bounds) - 1 > limits.RECORDS:
            raise ValueError(f"it holds more records than the limit of {limits.RECORDS:,}")
        return bounds
