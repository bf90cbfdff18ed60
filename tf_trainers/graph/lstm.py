"""The LSTM that gives a network memory. Its kernel is laid out as in the original's checkpoints."""

from collections.abc import Callable, Sequence

from tf_trainers.graph.layers import Weights, glorot, pieces, plus_bias, project, width, zeros
from tf_trainers.graph.tensorflow import Tensor, tf

State = tuple[Tensor, Tensor]  # The cell and the output.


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
        cell, output = _step(recurrent, (memory[:, :units], memory[:, units : 2 * units]), driven)
    else:
        by_time = tf.transpose(tf.reshape(driven, [-1, length, 4 * units]), [1, 0, 2])
        states = _unroll(recurrent, by_time, memory[::length, :units], memory[::length, units:])
        cell, output = (tf.reshape(tf.transpose(state, [1, 0, 2]), [-1, units]) for state in states)
    return output, tf.concat([cell, output], axis=1)


def _gates(recurrent: Tensor, output: Tensor, drive: Tensor) -> list[Tensor]:
    scores, units = drive + tf.matmul(output, recurrent), recurrent.shape[0]
    admit, candidate, keep, reveal = pieces(scores, [units] * 4, 1)
    return [tf.sigmoid(admit), tf.tanh(candidate), tf.sigmoid(keep + 1.0), tf.sigmoid(reveal)]


def _step(recurrent: Tensor, state: State, drive: Tensor) -> State:
    cell, output = state
    admit, candidate, keep, reveal = _gates(recurrent, output, drive)
    cell = keep * cell + admit * candidate
    return cell, reveal * tf.tanh(cell)


@tf.custom_gradient
def _unroll(recurrent: Tensor, driven: Tensor, *first: Tensor) -> tuple[State, Callable[..., list[Tensor]]]:
    """The states [T, B, units] after each step of driven [T, B, 4 * units].

    TensorFlow's own gradient of a loop does everything one step at a time. This one loops only over what has to.
    """
    states = tf.scan(lambda state, drive: _step(recurrent, state, drive), driven, first)
    length, _, units = states[0].shape

    def backward(to_cells: Tensor, to_outputs: Tensor) -> list[Tensor]:
        cell, output = (
            tf.reshape(tf.concat([start[None], state[:-1]], axis=0), [-1, units])
            for start, state in zip(first, states, strict=True)
        )
        admit, candidate, keep, reveal = _gates(recurrent, output, tf.reshape(driven, [-1, 4 * units]))
        squashed = tf.tanh(tf.reshape(states[0], [-1, units]))
        slopes = [
            candidate * admit * (1 - admit),  # Of the cell, by the first three scores.
            admit * (1 - candidate**2),
            cell * keep * (1 - keep),
            squashed * reveal * (1 - reveal),  # Of the output, by the last score and by the cell.
            reveal * (1 - squashed**2),
            keep,  # Of the cell, by the cell before.
        ]

        def step_back(later: tuple[Tensor, Tensor], known: Tensor) -> tuple[Tensor, Tensor]:
            later_scores, from_later_cell = later
            *by_scores, by_cell, kept, to_cell, to_output = tf.split(known, 8, axis=1)
            to_output += tf.matmul(later_scores, transposed)
            to_cell += from_later_cell + to_output * by_cell
            to_scores = [to * slope for to, slope in zip([*[to_cell] * 3, to_output], by_scores, strict=True)]
            return tf.concat(to_scores, axis=1), to_cell * kept

        transposed = tf.transpose(recurrent)
        known = tf.concat([tf.reshape(tf.concat(slopes, axis=1), [length, -1, 6 * units]), to_cells, to_outputs], 2)
        to_scores, _ = tf.scan(step_back, known, (tf.zeros_like(driven[0]), tf.zeros_like(first[0])), reverse=True)
        to_recurrent = tf.matmul(output, tf.reshape(to_scores, [-1, 4 * units]), transpose_a=True)
        return [to_recurrent, to_scores, None, None]  # The first state was recorded, and is not trained.

    return states, backward
