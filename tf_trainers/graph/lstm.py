"""The LSTM that gives a network memory. Its kernel is laid out as in the original's checkpoints."""

from collections.abc import Callable, Sequence

from tf_trainers.graph.layers import Weights, glorot, pieces, plus_bias, project, width, zeros
from tf_trainers.graph.tensorflow import Tensor, tf


def lstm(weights: Weights, parts: Sequence[Tensor], memory: Tensor, length: int) -> tuple[Tensor, Tensor]:
    """One layer over sequences of `length` rows each. Returns each row's output, and the memory after it.

    memory: [N, 2 * units], the cell then the output going into each row. Only a sequence's first row is read.
    """
    units, inputs = memory.shape[-1] // 2, sum(map(width, parts))
    weights = weights / "rnn/basic_lstm_cell"
    driving, recurrent = pieces(weights.get("kernel", (inputs + units, 4 * units), glorot), [inputs, units], 0)
    # The input's share of the gates does not depend on the step before, so it is one large product.
    driven = plus_bias(project(weights, parts, driving), weights.get("bias", (4 * units,), zeros))
    if length == 1:
        return _step(recurrent, memory[:, :units], memory[:, units : 2 * units], driven)
    by_time = tf.transpose(tf.reshape(driven, [-1, length, 4 * units]), [1, 0, 2])
    memory = tf.reshape(tf.transpose(_unroll(recurrent, by_time, memory[::length]), [1, 0, 2]), [-1, 2 * units])
    return tf.split(memory, 2, axis=1)[1], memory


def _gates(recurrent: Tensor, output: Tensor, drive: Tensor) -> list[Tensor]:
    scores, units = drive + tf.matmul(output, recurrent), recurrent.shape[0]
    admit, candidate, keep, reveal = pieces(scores, [units] * 4, 1)
    return [tf.sigmoid(admit), tf.tanh(candidate), tf.sigmoid(keep + 1.0), tf.sigmoid(reveal)]


def _step(recurrent: Tensor, cell: Tensor, output: Tensor, drive: Tensor) -> tuple[Tensor, Tensor]:
    """The next output, and the next memory."""
    admit, candidate, keep, reveal = _gates(recurrent, output, drive)
    cell = keep * cell + admit * candidate
    output = reveal * tf.tanh(cell)
    return output, tf.concat([cell, output], axis=1)


@tf.custom_gradient
def _unroll(recurrent: Tensor, driven: Tensor, first: Tensor) -> tuple[Tensor, Callable[[Tensor], list[Tensor]]]:
    """The memories [T, B, 2 * units] after each step of driven [T, B, 4 * units].

    TensorFlow's own gradient of a loop does everything one step at a time. This one loops only over what has to.
    Both loops carry one small array, because XLA is slow to store what a step gives.
    """

    def step(memory: Tensor, drive: Tensor) -> Tensor:
        cell, output = tf.split(memory, 2, axis=1)
        return _step(recurrent, cell, output, drive)[1]

    memories = tf.scan(step, driven, first)
    length, units = driven.shape[0], recurrent.shape[0]

    def backward(to_memories: Tensor) -> list[Tensor]:
        cell, output = tf.split(_flat(tf.concat([first[None], memories[:-1]], axis=0)), 2, axis=1)
        admit, candidate, keep, reveal = _gates(recurrent, output, _flat(driven))
        squashed = tf.tanh(_flat(memories)[:, :units])
        by_row = [
            candidate * admit * (1 - admit),  # Of the cell, by the first three scores.
            admit * (1 - candidate**2),
            cell * keep * (1 - keep),
            squashed * reveal * (1 - reveal),  # Of the output, by the last score and by the cell.
            reveal * (1 - squashed**2),
            keep,  # Of the cell, by the cell before.
        ]
        slopes, transposed = tf.reshape(tf.concat(by_row, axis=1), [length, -1, 6 * units]), tf.transpose(recurrent)

        def step_back(to_later: Tensor, known: tuple[Tensor, Tensor]) -> Tensor:
            later_slopes, from_loss = known
            to_scores, to_cell = _through_step(to_later, later_slopes)
            return from_loss + tf.concat([to_cell, tf.matmul(to_scores, transposed)], axis=1)

        # The slopes that wrap around to the last step meet only zeros.
        to_memories = tf.scan(step_back, (tf.roll(slopes, -1, 0), to_memories), tf.zeros_like(first), reverse=True)
        to_scores, _ = _through_step(to_memories, slopes)
        to_recurrent = tf.matmul(output, _flat(to_scores), transpose_a=True)
        return [to_recurrent, to_scores, None]  # The first memory was recorded, and is not trained.

    return memories, backward


def _through_step(to_memory: Tensor, slopes: Tensor) -> tuple[Tensor, Tensor]:
    """From the gradient of the memory after a step, those of its scores and of the cell before it."""
    to_cell, to_output = tf.split(to_memory, 2, axis=-1)
    units = to_cell.shape[-1]
    by_scores, by_cell, kept = tf.split(slopes, [4 * units, units, units], axis=-1)
    to_cell += to_output * by_cell
    return tf.concat([to_cell, to_cell, to_cell, to_output], axis=-1) * by_scores, to_cell * kept


def _flat(by_time: Tensor) -> Tensor:
    return tf.reshape(by_time, [-1, by_time.shape[-1]])
