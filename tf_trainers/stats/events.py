"""TensorBoard's event files. Its own writer and reader import TensorFlow, so only its messages are used here."""

import os
import struct
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tf_trainers.files import append_to_file

EVENT_FILES = "events.out.tfevents.*"
_HEADER = struct.Struct("<QI")  # A record's length, and the checksum of the length.
_FOOTER = struct.Struct("<I")  # The checksum of the record.
_HISTOGRAM_BUCKETS = 30


def scalar(tag: str, value: float) -> dict[str, Any]:
    return {"tag": tag, "simple_value": value}


def histogram(tag: str, values: np.ndarray) -> dict[str, Any]:
    """`values` are finite, and there is at least one."""
    low, high = values.min(), values.max()
    upper_edges = np.unique(np.linspace(low, high, _HISTOGRAM_BUCKETS + 1)[1:])
    counts = np.bincount(np.searchsorted(upper_edges, values), minlength=len(upper_edges))
    totals = {"num": len(values), "sum": values.sum(), "sum_squares": np.square(values).sum()}
    buckets = {"bucket_limit": upper_edges.tolist(), "bucket": counts.tolist()}
    return {"tag": tag, "histo": {"min": low, "max": high, **totals, **buckets}}


def text(tag: str, markdown: str) -> dict[str, Any]:
    tensor = {"dtype": "DT_STRING", "string_val": [markdown.encode(errors="replace")]}
    return {"tag": tag, "tensor": tensor, "metadata": {"plugin_data": {"plugin_name": "text"}}}


class EventFile:
    """A new file in `folder`. It is open only while being written, so Windows can copy or move it at any time."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # TensorBoard reads a folder's files in the order of their names.
        seconds, nanoseconds = divmod(time.time_ns(), 10**9)
        self._path = folder / EVENT_FILES.replace("*", f"{seconds}.{nanoseconds:09}.{os.getpid()}")
        self._append(file_version="brain.Event:2")

    def start_at(self, step: int) -> None:
        """Tells TensorBoard to drop what an earlier, killed run wrote from this step on."""
        self._append(step=step, session_log={"status": "START"})

    def write(self, step: int, values: list[dict[str, Any]]) -> None:
        self._append(step=step, summary={"value": values})

    def _append(self, **fields: Any) -> None:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import masked_crc32c

        record = Event(wall_time=time.time(), **fields).SerializeToString()
        header = _HEADER.pack(len(record), masked_crc32c(struct.pack("<Q", len(record))))
        append_to_file(self._path, header + record + _FOOTER.pack(masked_crc32c(record)))


def read_scalars(folder: Path, tag: str) -> Iterator[tuple[int, float]]:
    """The steps and values of one tag, in the order written. A file counts as far as it is whole."""
    from google.protobuf.message import DecodeError
    from tensorboard.compat.proto.event_pb2 import Event

    for path in sorted(folder.glob(EVENT_FILES)):
        try:
            for record in _records(path):
                if tag.encode() in record:
                    event = Event.FromString(record)
                    for value in event.summary.value:
                        if value.tag == tag and value.HasField("simple_value"):
                            yield event.step, value.simple_value
        except DecodeError:
            continue


def _records(path: Path) -> Iterator[bytes]:
    left = path.stat().st_size
    with open(path, "rb") as file:
        while left >= _HEADER.size:
            length, _ = _HEADER.unpack(file.read(_HEADER.size))
            left -= _HEADER.size + length + _FOOTER.size
            if left >= 0:
                yield file.read(length + _FOOTER.size)[:length]
