"""Running a network over recorded steps, for networks such as the critic that took no part in acting."""

from collections.abc import Callable, Sequence

import numpy as np

from tf_trainers.experience.sequences import Sequences
from tf_trainers.experience.steps import Ending, Steps, take
from tf_trainers.graph.rowwise import RowwiseFunction
from tf_trainers.graph.tensorflow import Tensor
from tf_trainers.policy.tf_policy import TFPolicy

# From inputs, memory and the sequence length to outputs [N, ...] and the memory after each row.
Network = Callable[[Sequence[Tensor], Tensor, int], tuple[Tensor, Tensor]]


class Unroller:
    """Carries the network's memory through each episode, from one segment and one call to the next."""

    def __init__(self, policy: TFPolicy, network: Network, memory_size: int, sequence_length: int) -> None:
        self._memory_size, self._sequence_length = memory_size, sequence_length
        # One row more than a sequence, so that the closing row needs no sequence of its own.
        self._span = sequence_length + 1 if memory_size else 1
        self._policy, self._network = policy, network
        self.expect_new_shapes()
        self._remembered = len(policy.actor.body.remembered)
        self._carried: dict[int, np.ndarray] = {}

    def expect_new_shapes(self) -> None:
        """Builds the graph again at the next call, for inputs whose rows have another shape. Memories stay."""
        policy, network, span = self._policy, self._network, self._span
        self._function = RowwiseFunction(
            policy.session, lambda memory, *inputs: list(network(inputs, memory, span)), policy.compiled, span
        )

    def prepare(self, inputs: tuple[np.ndarray, ...], most_rows: int) -> None:
        """Compiles in the background for calls of about that many rows, which are like those of `inputs`."""
        rows = -(-most_rows // self._span) * self._span
        self._function.prepare(rows, np.zeros((1, self._memory_size), np.float32), *inputs)

    def __call__(self, steps: Steps, inputs: tuple[np.ndarray, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The output for every row of `inputs`, closing rows included, and the memory going into each.

        Give each segment once, in order.
        """
        self._policy.session.recall()  # The network may still be learning.
        memory = np.zeros((steps.rows, self._memory_size), np.float32)
        if not self._memory_size:
            return self._function(memory, *inputs)[0], memory

        if 0 < self._remembered < self._memory_size:
            # A body that reads the last choices leaves these columns alone. Any other overwrites them.
            memory[1:, -self._remembered :] = steps.discrete[:-1]
        sequences = Sequences.cut(steps, self._sequence_length)
        episodes = steps.episode[sequences.start]
        all_rows, turns = sequences.rows(self._span), _turns(episodes)
        blank = np.zeros(self._memory_size, np.float32)
        outputs = None
        # A sequence starts from the memory that the one before it left, so each episode's go in turn.
        for turn in range(turns.max() + 1):
            rows, owners = all_rows[turns == turn], episodes[turns == turn].tolist()
            memory[rows[:, 0]] = [self._carried.get(episode, blank) for episode in owners]
            output, after = self._function(memory[rows.ravel()], *take(inputs, rows.ravel()))
            if outputs is None:
                outputs = np.zeros((steps.rows, *output.shape[1:]), np.float32)
            # Padding repeats the closing row; only its first appearance counts.
            real = np.diff(rows, prepend=-1) > 0
            outputs[rows[real]] = output[real.ravel()]
            after = after.reshape(*rows.shape, -1)[:, :-1][real[:, 1:]]
            memory[rows[:, 1:][real[:, 1:]], : after.shape[1]] = after
            self._carried.update(zip(owners, memory[rows[:, -1]], strict=True))
        for episode in steps.episode[steps.ending != Ending.NONE].tolist():
            self._carried.pop(episode, None)
        assert outputs is not None
        return outputs, memory


def _turns(episodes: np.ndarray) -> np.ndarray:
    """For each entry, how many before it name the same episode."""
    order = np.argsort(episodes, kind="stable")
    turns = np.empty_like(order)
    turns[order] = np.arange(len(order)) - np.searchsorted(episodes[order], episodes[order])
    return turns
