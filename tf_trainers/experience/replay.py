"""The replay buffer: a ring of rows that holds the newest steps, and samples whole sequences of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tf_trainers.experience.sequences import Sequences, batch_rows
from tf_trainers.experience.steps import Column, Steps, map_columns, put, take
from tf_trainers.memory import require_memory, total_memory
from tf_trainers.specs import BehaviorSpec


class Experience(NamedTuple):
    steps: Steps
    critic_memory: Column  # [N, size] float32, going into each row

    @classmethod
    def zeros(cls, spec: BehaviorSpec, rows: int, actor_memory: int = 0, critic_memory: int = 0) -> Experience:
        return cls(Steps.zeros(spec, rows, actor_memory), np.zeros((rows, critic_memory), np.float32))

    def resized(self, rows: int) -> Experience:
        """Blank columns of the same kinds."""
        return map_columns(lambda column: np.zeros((rows, *column.shape[1:]), column.dtype), self)

    def part(self, rows: slice) -> Experience:
        """A view, where `take` would copy."""
        return map_columns(lambda column: column[rows], self)

    @property
    def nbytes(self) -> int:
        return self.steps.nbytes + self.critic_memory.nbytes


class ReplayBuffer:
    """Holds the newest `capacity` steps. A sequence enters and leaves whole.

    Each segment takes a closing row too, and how many there will be depends on the game. So the ring starts
    with room for one per `time_horizon` steps, and lengthens into a reserve whenever a lap ends with too few
    steps in it. The system gives the reserve no memory until it is written.
    """

    def __init__(self, layout: Experience, capacity: int, sequence_length: int, time_horizon: int) -> None:
        """layout: columns of any length, which give the shapes and types to store."""
        self.capacity, self._sequence_length = capacity, sequence_length
        self._row_bytes = layout.resized(1).nbytes
        rows = capacity + capacity // time_horizon + sequence_length + 1
        self._reserve = _allocate(layout, rows, 2 * capacity + sequence_length + 1)
        self.ring = self._reserve.part(slice(rows))
        most_rows = self._reserve.steps.rows
        self._lengths = np.zeros(most_rows, np.int32)  # The steps of the live sequence that starts at a row, or 0.
        self._starts = np.zeros(most_rows, np.int64)  # The first row of sequence n is at n modulo this size.
        self.clear()

    def clear(self) -> None:
        self.held = 0  # Steps, without closing rows.
        self.added = 0  # Likewise, with those that have left.
        self._head = 0  # The row to write next.
        self._oldest = self._next = 0  # Sequences are numbered as they arrive.
        self._lengths[:] = 0

    @property
    def nbytes(self) -> int:
        return self.ring.steps.rows * self._row_bytes

    def add(self, new: Experience) -> None:
        """new: whole segments."""
        acted = new.steps.acted
        useful = acted | np.roll(acted, 1)  # A segment that was abandoned at once is a closing row alone.
        if not useful.all():
            new = take(new, np.flatnonzero(useful))
        sequences = Sequences.cut(new.steps, self._sequence_length)
        lengths = np.zeros(new.steps.rows, np.int32)
        lengths[sequences.start] = np.minimum(sequences.closing - sequences.start, self._sequence_length)
        self.added += int(lengths.sum())
        written = 0
        while written < len(lengths):
            if self._head == self.ring.steps.rows:
                self._end_lap()
            piece = slice(written, written + self.ring.steps.rows - self._head)
            self._write(new.part(piece), lengths[piece])
            written = piece.stop
        self._drop_surplus()

    def sample(self, batches: int, batch_size: int, rng: np.random.Generator) -> np.ndarray:
        """Rows of `ring` for each gradient step: [batches, rows], in as many whole sequences as fit a batch.

        A short sequence is padded at the end with its closing row, where `acted` is false.
        """
        length = self._sequence_length
        per_batch = batch_rows(batch_size, length) // length
        starts = self._start_of(rng.integers(self._oldest, self._next, (batches, per_batch, 1)))
        rows = starts + np.minimum(np.arange(length), self._lengths[starts])
        return rows.reshape(batches, -1) % self.ring.steps.rows

    def contents(self) -> Iterator[Experience]:
        """Views of all that is held, oldest first. A segment may go on from one into the next."""
        if not self.held:
            return
        start = int(self._start_of(np.array(self._oldest)))
        if start >= self._head:
            yield self.ring.part(slice(start, None))
            start = 0
        yield self.ring.part(slice(start, self._head))

    def _start_of(self, numbers: np.ndarray) -> np.ndarray:
        return self._starts[numbers % len(self._starts)]

    def _end_lap(self) -> None:
        # Only now does no live sequence wrap around, so only now can the ring lengthen.
        self.ring = self._reserve.part(slice(self._head + max(self.capacity + 1 - self.held, 0)))
        self._head %= self.ring.steps.rows

    def _write(self, new: Experience, lengths: np.ndarray) -> None:
        rows = slice(self._head, self._head + len(lengths))
        self._drop(rows)  # A sequence's first row is the first to be overwritten.
        put(self.ring, rows, new)
        self._lengths[rows] = lengths
        starts = self._head + np.flatnonzero(lengths)
        self._starts[(self._next + np.arange(len(starts))) % len(self._starts)] = starts
        self._next += len(starts)
        self.held += int(lengths.sum())
        self._head = rows.stop

    def _drop_surplus(self) -> None:
        surplus = self.held - self.capacity
        if surplus > 0:
            oldest = self._start_of(np.arange(self._oldest, min(self._oldest + surplus, self._next)))
            self._drop(oldest[np.cumsum(self._lengths[oldest]) <= surplus])

    def _drop(self, rows: np.ndarray | slice) -> None:
        """Forgets the sequences that start in these rows, which are always the oldest."""
        lengths = self._lengths[rows]
        self._oldest += int(np.count_nonzero(lengths))
        self.held -= int(lengths.sum())
        self._lengths[rows] = 0


def _allocate(layout: Experience, needed: int, wanted: int) -> Experience:
    """As many of the wanted rows as the machine could hold."""
    row_bytes = layout.resized(1).nbytes
    require_memory(needed * row_bytes, "The replay buffer", "Lower buffer_size, or make the observations smaller.")
    return layout.resized(min(wanted, total_memory() // row_bytes))
