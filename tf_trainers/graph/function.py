"""Python functions of tensors, traced into a session's graph, compiled if XLA can, and called on arrays."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from tf_trainers.graph.session import Session
from tf_trainers.graph.tensorflow import Tensor, tf, v1
from tf_trainers.graph.values import Call, Values
from tf_trainers.memory import release_freed_memory


class _Traced(NamedTuple):
    feeds: dict[int, Tensor]  # By their place among the arguments.
    outputs: Sequence[Tensor]


class Function:
    """Runs `body`, from tensors to a list of tensors, on arrays. It is built once per length of the first array."""

    may_compile = True  # Very short runs, such as tests, are over sooner without.

    def __init__(
        self,
        session: Session,
        body: Callable[..., Sequence[Tensor]],
        compiled: bool = True,
        in_caller: bool = True,
        values: Values | None = None,
    ) -> None:
        """values: those that it reads and writes, if not the session's own."""
        self._session, self._values, self._body, self._in_caller = session, values or session, body, in_caller
        self._compiled = compiled and self.may_compile
        self._calls: dict[int, Call] = {}
        self._prepared: dict[int, Future[Call]] = {}
        self._making = threading.Lock()

    def __call__(self, *arrays: np.ndarray) -> list[np.ndarray]:
        length = len(arrays[0])
        if length in self._calls:
            return self._calls[length](*arrays)
        with self._making:
            return self._calls[length](*arrays) if length in self._calls else self._first_call(length, arrays)

    def _first_call(self, length: int, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        try:
            prepared = self._prepared.pop(length, None)
            call = prepared.result() if prepared else self._link(self._trace(arrays))
            results = call(*arrays)
        except (tf.errors.InvalidArgumentError, tf.errors.UnimplementedError, tf.errors.NotFoundError) as error:
            if not self._compiled:
                raise
            # Compiling comes before running, so nothing has been done twice.
            self._session.note_uncompiled(error)
            self._compiled = self._in_caller = False
            self._prepared.clear()
            return self._first_call(length, arrays)
        self._calls[length] = call
        release_freed_memory()
        return results

    def prepare(self, *arrays: np.ndarray) -> None:
        """Gets ready in the background for a call of these shapes, which waits for it.

        XLA compiles only by running, so a compiled body must change nothing when given these arrays.
        """
        if len(arrays[0]) in self._calls.keys() | self._prepared.keys() or self._session.should_stop():
            return
        traced = self._trace(arrays)  # In the caller, because it holds the GIL.
        compiled = self._compiled

        def link_and_compile() -> Call:
            call = self._link(traced)
            if compiled:
                call(*arrays)
                release_freed_memory()
            return call

        self._prepared[len(arrays[0])] = self._session.background.submit(link_and_compile)

    def _trace(self, arrays: Sequence[np.ndarray]) -> _Traced:
        with self._session.building():
            # Each array in or out costs about as much as a small layer, so the empty ones stay out of the call.
            feeds = {n: v1.placeholder(array.dtype, array.shape) for n, array in enumerate(arrays) if array.size}

            def body(fed: dict[int, Tensor]) -> Sequence[Tensor]:
                inputs = [fed[n] if n in fed else tf.zeros(array.shape, array.dtype) for n, array in enumerate(arrays)]
                return self._body(*inputs)

            outputs = tf.function(body, jit_compile=self._compiled, autograph=False)(feeds)
        self._values.note_used(list(_variables_of(outputs[0].op).values()))
        return _Traced(feeds, outputs)

    def _link(self, traced: _Traced) -> Call:
        feeds, outputs = traced
        empty = {
            n: np.zeros(output.shape, output.dtype.as_numpy_dtype)
            for n, output in enumerate(outputs)
            if output.shape.num_elements() == 0
        }
        fetches = [output for n, output in enumerate(outputs) if n not in empty]
        run = self._values.make_call(list(feeds.values()), fetches, in_caller=self._in_caller)
        written = _written_variables(outputs[0].op)

        def call(*arrays: np.ndarray) -> list[np.ndarray]:
            results = run(*[arrays[n] for n in feeds])
            for n, array in empty.items():
                results.insert(n, array)
            if written:
                self._values.note_written(written)
            return results

        return call


def _variables_of(function_call: tf.Operation) -> dict[int, str]:
    """Their names, by their place among its inputs."""
    return {n: tensor.op.name for n, tensor in enumerate(function_call.inputs) if tensor.dtype == tf.resource}


def _written_variables(function_call: tf.Operation) -> list[str]:
    try:
        only_read = function_call.get_attr("_read_only_resource_inputs")
    except ValueError:  # The attribute is private. Without it, copies are merely refreshed more often.
        only_read = []
    return [name for n, name in _variables_of(function_call).items() if n not in only_read]
