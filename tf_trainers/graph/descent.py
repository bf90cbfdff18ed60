"""Gradient descent with any `tf.train` optimizer, many steps to a call."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from tf_trainers.graph.function import Function
from tf_trainers.graph.session import Session
from tf_trainers.graph.tensorflow import Tensor, tf, v1
from tf_trainers.graph.values import Copies
from tf_trainers.memory import release_freed_memory

_GATHER_BYTES, _MOST_STEPS = 2 << 20, 64  # Of minibatches at a time.
# Steps that a call makes if they fit into that many bytes. A core idles between calls, and XLA gets its working memory
# anew for each. For large minibatches, touching those pages takes a fifth of a step.
_COMPILED_CALL, _PLAIN_CALL = (5, 16 << 20), (12, 6 << 20)
_LONG_SECONDS = 1.0  # After steps that took this long, handing their memory back costs little in comparison.

Step = Callable[[Any], Mapping[str, Tensor]]  # From a minibatch to statistics by tag.


class OptimizerFactory(Protocol):
    def __call__(self, learning_rate: Tensor, name: str = ...) -> Any: ...


class Descent:
    """An optimizer with the variables that it trains. Make it while the session is building."""

    def __init__(self, optimizer: Any, variables: Sequence[tf.Variable], scope: str = "") -> None:
        """scope: for the optimizer's own variables, whose names would otherwise depend on how many came before."""
        self._optimizer, self._variables = optimizer, list(variables)
        # A user's optimizer may override any method. Adam is known, and can do with far fewer operations.
        self._is_adam = type(optimizer) is v1.train.AdamOptimizer
        with v1.name_scope(scope):  # The slots are made now, so that a checkpoint can fill them.
            if self._is_adam:
                optimizer._create_slots(self._variables)
            else:  # An op that never runs.
                optimizer.apply_gradients([(variable.read_value(), variable) for variable in self._variables])

    def state_names(self) -> list[str]:
        """Of the variables, and of what the optimizer keeps for each of them."""
        optimizer = self._optimizer
        slots = [optimizer.get_slot(each, name) for each in self._variables for name in optimizer.get_slot_names()]
        return [variable.op.name for variable in (*self._variables, *slots)]

    def gradients(self, loss: Tensor) -> list[tuple[Tensor, tf.Variable]]:
        # Through the optimizer, because wrappers that clip or average gradients do it here.
        # Under XLA, gates are just more operations to build. A network with a convolution's kernel runs uncompiled,
        # and there they keep a variable from being copied when it is updated while a gradient has yet to read it.
        ungated = self._is_adam and all(variable.shape.rank < 4 for variable in self._variables)
        options = {"gate_gradients": v1.train.Optimizer.GATE_NONE} if ungated else {}
        pairs = self._optimizer.compute_gradients(loss, var_list=self._variables, **options)
        return [(gradient, variable) for gradient, variable in pairs if gradient is not None]

    def apply(self, gradients: Sequence[tuple[Tensor, tf.Variable]]) -> None:
        self._optimizer.apply_gradients(gradients)

    def minimize(self, loss: Tensor) -> None:
        self.apply(self.gradients(loss))


class GradientSteps:
    """Runs `step` on one minibatch after another, and averages the statistics that it returns.

    `step` gets a minibatch as tensors, in whatever nested tuples `gather` returns, and changes variables
    in program order. A call makes many steps in one loop. Do not compile convolutions:
    inside such a loop XLA runs them about ten times more slowly.
    """

    def __init__(self, session: Session, step: Step, compiled: bool, copies: Copies | None = None) -> None:
        """copies: of the variables, for steps that leave the session's values and its threads to other work."""
        self._session, self.step, self._compiled, self._copies = session, step, compiled, copies
        self._tags: list[str] = []
        self._per_call = self._per_gather = 1  # Minibatches.
        self.expect_new_shapes()

    def expect_new_shapes(self) -> None:
        """Builds the graph again at the next call."""
        # Only XLA and TensorFlow's own threads round denormal numbers to 0. Adam's moments of a dead unit would stay
        # among those for good, and each sum with one takes many times as long.
        self._function = Function(
            self._session, self._steps, self._compiled, in_caller=self._compiled, values=self._copies
        )
        self.example: Any = None  # A minibatch, once one has been gathered.

    def __call__(self, gather: Callable[[np.ndarray], Any], batches: np.ndarray) -> dict[str, float]:
        """batches: [steps, B] row numbers. `gather` turns any number of row numbers into columns.

        With 0 steps, it only starts to compile, in the background.
        """
        steps, batch_size = batches.shape
        if self.example is None:
            self.example = gather(np.zeros(batch_size, int))
            self._fit_calls_to(sum(column.nbytes for column in tf.nest.flatten(self.example)))
        if not steps:
            self._function.prepare(*self._arguments(gather, batches))
            return {}
        chunks = np.split(batches, range(self._per_call, steps, self._per_call))
        totals: list[np.ndarray] = []
        made, started = 0, time.perf_counter()
        for chunk in chunks:
            totals += self._function(*self._arguments(gather, chunk))
            made += len(chunk)
            if self._session.should_stop():  # Whoever asked may kill the process before a long update is over.
                break
        if time.perf_counter() - started > _LONG_SECONDS:
            release_freed_memory()
        means = np.stack(totals).sum(axis=0, dtype=np.float64) / made
        return {tag: float(mean) for tag, mean in zip(self._tags, means, strict=True)}

    def _fit_calls_to(self, batch_bytes: int) -> None:
        self._per_gather = max(min(_GATHER_BYTES // batch_bytes, _MOST_STEPS), 1)
        steps, most_bytes = _COMPILED_CALL if self._compiled else _PLAIN_CALL
        self._per_call = max(self._per_gather, min(steps, most_bytes // batch_bytes))

    def _arguments(self, gather: Callable[[np.ndarray], Any], batches: np.ndarray) -> list[np.ndarray]:
        """Each column is [steps of a call, B, ...]. Minibatches past those given are never read."""
        steps, batch_size = batches.shape
        stacks = [
            _aligned_empty((self._per_call, batch_size, *column.shape[1:]), column.dtype)
            for column in tf.nest.flatten(self.example)
        ]
        for first in range(0, steps, self._per_gather):  # In pieces, so that large ones are never in memory twice.
            piece = batches[first : first + self._per_gather]
            for stack, column in zip(stacks, tf.nest.flatten(gather(piece.ravel())), strict=True):
                stack[first : first + len(piece)] = column.reshape(*piece.shape, *column.shape[1:])
        # The first array's length tells one batch size from another; its value is the number of steps.
        return [np.full(batch_size, steps, np.int32), *stacks]

    def _steps(self, count: Tensor, *columns: Tensor) -> list[Tensor]:
        def statistics(index: Tensor) -> Tensor:
            batch = tf.nest.pack_sequence_as(self.example, [column[index] for column in columns])
            by_tag = self.step(batch)
            self._tags = list(by_tag)
            return tf.stack(list(by_tag.values()))

        if self._per_call == 1 and not self._compiled:  # A compiled one has to be able to make 0 steps.
            return [statistics(0)]

        def next_step(index: Tensor, totals: Tensor) -> tuple[Tensor, Tensor]:
            new = statistics(index)
            return index + 1, totals + tf.pad(new, [[0, totals.shape[0] - new.shape[0]]])

        # How many statistics there are is known only once the body is traced.
        room = tf.zeros(64)
        _, totals = tf.while_loop(lambda index, _: index < count[0], next_step, (0, room), parallel_iterations=1)
        return [totals[: len(self._tags)]]


def _aligned_empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """TensorFlow copies a fed array that does not start at a multiple of 64 bytes."""
    size = math.prod(shape) * dtype.itemsize
    room = np.empty(size + 64, np.uint8)
    return np.ndarray(shape, dtype, room, offset=-room.ctypes.data % 64)


def masked_mean(values: Tensor, valid: Tensor) -> Tensor:
    """The mean of values [B] where valid [B] is true. Padding has no say in any loss."""
    values.shape.assert_has_rank(1)
    valid.shape.assert_has_rank(1)
    count = tf.reduce_sum(tf.cast(valid, tf.float32))
    return tf.reduce_sum(tf.where(valid, values, 0.0)) / tf.maximum(count, 1.0)
