"""Cuts segments into the sequences that networks train on. Without memory a sequence is one step."""

from typing import NamedTuple

import numpy as np

from tf_trainers.experience.steps import Steps


class Sequences(NamedTuple):
    start: np.ndarray  # [W] the row of each sequence's first step
    closing: np.ndarray  # [W] the closing row of its segment

    @classmethod
    def cut(cls, steps: Steps, length: int) -> Sequences:
        first, closing = steps.segments()
        segment = np.repeat(np.arange(len(first)), closing - first + 1)
        start = np.flatnonzero(steps.acted & ((np.arange(steps.rows) - first[segment]) % length == 0))
        return cls(start, closing[segment[start]])

    def rows(self, length: int) -> np.ndarray:
        """[W, length]. A short sequence is padded at the end with its closing row, where `acted` is false."""
        return np.minimum(self.start[:, None] + np.arange(length), self.closing[:, None])


def batch_rows(batch_size: int, length: int) -> int:
    """A minibatch holds whole sequences."""
    return max(batch_size // length, 1) * length


def minibatches(sequences: np.ndarray, batch_size: int, epochs: int, rng: np.random.Generator) -> np.ndarray:
    """Shuffled rows for each gradient step: [steps, rows], from sequences [W, length].

    A batch holds as many whole sequences as fit, or all if there are fewer. An epoch leaves out the remainder.
    """
    count, length = sequences.shape
    per_batch = min(batch_rows(batch_size, length) // length, count)
    order = np.concatenate([rng.permutation(count)[: count - count % per_batch] for _ in range(epochs)])
    return sequences[order].reshape(-1, per_batch * length)
