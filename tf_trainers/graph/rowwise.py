"""Calling a network on any number of rows, although a graph is built and compiled for each number."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from tf_trainers.graph.devices import CPU
from tf_trainers.graph.function import Function
from tf_trainers.graph.session import Session
from tf_trainers.graph.tensorflow import Tensor

_MOST_BYTES = 1 << 20  # Of input per call. It bounds the activations' memory, and the work spent on padding.
_MOST_GPU_BYTES = 4 << 20  # There, a call costs more and padding less.
_MOST_ROWS = 2048
_FREE_ROWS = 16  # Up to here, a call takes about as long whatever its rows.


class RowwiseFunction:
    """Pads a small batch to one of a few sizes, and splits a large one. Every input and output has a row per row.

    Rows come in sequences of `length`, which stay whole.
    """

    def __init__(
        self, session: Session, body: Callable[..., Sequence[Tensor]], compiled: bool, length: int = 1
    ) -> None:
        self._function = Function(session, body, compiled)
        self._session = session
        self._length = length
        self._sizes: set[int] = set()

    def __call__(self, *columns: np.ndarray) -> list[np.ndarray]:
        rows = len(columns[0])
        if rows in self._sizes:
            return self._function(*columns)
        size = self._size_for(rows, columns)

        def call_from(start: int) -> list[np.ndarray]:
            return self._function(*(padded(column[start : start + size], size) for column in columns))

        results = self._session.side_by_side(call_from, range(0, rows, size))
        return [(np.concatenate(parts) if rows > size else parts[0])[:rows] for parts in zip(*results, strict=True)]

    def prepare(self, rows: int, *columns: np.ndarray) -> None:
        """Compiles in the background for a call of that many rows, which are like those of `columns`."""
        size = self._size_for(rows, columns)
        self._function.prepare(*(padded(column[:1], size) for column in columns))

    def _size_for(self, rows: int, columns: Sequence[np.ndarray]) -> int:
        most_bytes = _MOST_BYTES if self._session.device == CPU else _MOST_GPU_BYTES
        fitting = min(_MOST_ROWS, most_bytes // sum(column[:1].nbytes for column in columns))
        largest = max(fitting // self._length, 1) * self._length
        if not self._sizes:  # Most games keep to the size that they start with, so that is cut evenly.
            calls = math.ceil(rows / largest)
            size = math.ceil(rows / self._length / calls) * self._length
        elif rows >= largest:
            size = max((size for size in self._sizes if 2 * size > largest), default=largest)
        else:
            sequences = max(rows // self._length, _FREE_ROWS)
            rounded = min(self._length << (sequences - 1).bit_length(), largest)
            size = min((size for size in self._sizes if rows <= size <= 2 * rounded), default=rounded)
        self._sizes.add(size)
        return size


def padded(column: np.ndarray, size: int) -> np.ndarray:
    if len(column) == size:
        return column
    padded = np.zeros((size, *column.shape[1:]), column.dtype)
    padded[: len(column)] = column
    return padded
