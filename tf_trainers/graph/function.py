"""Python functions of tensors, traced into a session's graph, compiled if XLA can, and called on arrays."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future

import numpy as np

from tf_trainers.graph.session import Call, Session
from tf_trainers.graph.tensorflow import Tensor, tf, v1
from tf_trainers.memory import release_freed_memory


class Function:
    """Runs `body`, from tensors to a list of tensors, on arrays. It is built once per length of the first array."""

    may_compile = True  # Very short runs, such as tests, are over sooner without.

    def __init__(
        self, session: Session, body: Callable[..., Sequence[Tensor]], compiled: bool = True, in_caller: bool = True
    ) -> None:
        self._session, self._body, self._in_caller = session, body, in_caller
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
            call = prepared.result() if prepared else self._link(*self._trace(arrays))
            results = call(*arrays)
        except (tf.errors.InvalidArgumentError, tf.errors.UnimplementedError, tf.errors.NotFoundError) as error:
            if not self._compiled:
                raise
            # Compiling comes before running, so nothing has been done twice.
            self._session.note_uncompiled(error)
            self._compiled = False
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
        graph = self._trace(arrays)  # Not in the background: it holds the GIL, and may draw random numbers.
        compiled = self._compiled

        def link_and_compile() -> Call:
            call = self._link(*graph)
            if compiled:
                call(*arrays)
                release_freed_memory()
            return call

        self._prepared[len(arrays[0])] = self._session.background.submit(link_and_compile)

    def _trace(self, arrays: Sequence[np.ndarray]) -> tuple[list[Tensor], Sequence[Tensor]]:
        with self._session.building():
            feeds = [v1.placeholder(array.dtype, array.shape) for array in arrays]
            return feeds, tf.function(self._body, jit_compile=self._compiled, autograph=False)(*feeds)

    def _link(self, feeds: list[Tensor], fetches: Sequence[Tensor]) -> Call:
        call = self._session.make_call(feeds, fetches, in_caller=self._in_caller)
        if not (written := _written_variables(feeds[0].consumers()[0])):
            return call

        def call_and_note(*arrays: np.ndarray) -> list[np.ndarray]:
            results = call(*arrays)
            self._session.note_written(written)
            return results

        return call_and_note


def _written_variables(function_call: tf.Operation) -> list[str]:
    try:
        only_read = function_call.get_attr("_read_only_resource_inputs")
    except ValueError:  # The attribute is private. Without it, copies are merely refreshed more often.
        only_read = []
    inputs = enumerate(function_call.inputs)
    return [tensor.op.name for n, tensor in inputs if tensor.dtype == tf.resource and n not in only_read]
