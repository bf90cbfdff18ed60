"""The values of a graph's variables, which a TensorFlow session holds, and a cheap way to call into it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from tf_trainers.graph.tensorflow import Tensor, tf, v1

Call = Callable[..., list[np.ndarray]]


class Values:
    def __init__(
        self,
        tf_session: Any,
        variable_named: Callable[[str], tf.Variable],
        editing: Callable[[], AbstractContextManager[None]],
    ) -> None:
        """editing: for adding to the graph, which one thread does at a time."""
        self.tf_session, self._variable_named, self._editing = tf_session, variable_named, editing
        self._setters: dict[str, tuple[Tensor, tf.Operation]] = {}
        self._calls: dict[tuple[str, ...], Call] = {}

    def snapshot(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        """Read-only arrays that keep their values. TensorFlow copies such a variable only when it next changes it."""
        if (key := ("read", *names)) not in self._calls:
            # A variable comes with an operation that reads it, which the session took in before setting it.
            with self._editing():  # Another thread may be in the midst of making one.
                reads = [self.tf_session.graph.as_graph_element(self._variable_named(name)) for name in names]
            self._calls[key] = self.make_call([], reads, is_new=False)
        values = {}
        for name, value in zip(names, self._calls[key](), strict=True):
            # A script's variable may be of TensorFlow 1's kind, which changes in place.
            values[name] = np.array(value, copy=None if self._variable_named(name).op.type == "VarHandleOp" else True)
            values[name].flags.writeable = False
        return values

    def write(self, values: Mapping[str, np.ndarray | float]) -> None:
        if (key := ("write", *values)) not in self._calls:
            with self._editing():
                setters = [self._setter(name) for name in values]
                self._calls[key] = self.make_call([value for value, _ in setters], [], [op for _, op in setters])
        # Copied, because TensorFlow may adopt a fed array as the variable's own storage.
        self._calls[key](*(np.array(value, self._setters[n][0].dtype.as_numpy_dtype) for n, value in values.items()))
        self.note_written(values)

    def _setter(self, name: str) -> tuple[Tensor, tf.Operation]:
        if name not in self._setters:
            variable = self._variable_named(name)
            value = v1.placeholder(variable.dtype.base_dtype, variable.shape)
            self._setters[name] = value, variable.assign(value, read_value=False)
        return self._setters[name]

    def note_used(self, names: Sequence[str]) -> None:
        """A function that uses these variables is about to be called."""

    def note_written(self, names: Collection[str]) -> None:
        """These variables have new values."""

    def make_call(
        self,
        feeds: Sequence[Tensor],
        fetches: Sequence[Tensor],
        targets: Sequence[tf.Operation] = (),
        in_caller: bool = True,
        is_new: bool = True,
    ) -> Call:
        """A function from fed arrays to fetched arrays.

        in_caller: spares small graphs the thread pool.
        is_new: whether the session may not have seen these operations. It is slow to take in what the graph has gained.
        """
        try:
            from tensorflow.core.protobuf.config_pb2 import CallableOptions

            # Private, but it saves about 150 µs of Python per call, which `Session.make_callable` does not.
            extend, link = self.tf_session._extend_graph, self.tf_session._Callable
        except ImportError, AttributeError:
            wanted = [list(fetches), list(targets)]
            return lambda *arrays: v1.Session.run(self.tf_session, wanted, dict(zip(feeds, arrays, strict=True)))[0]
        options = CallableOptions(
            feed=[tensor.name for tensor in feeds],
            fetch=[tensor.name for tensor in fetches],
            target=[operation.name for operation in targets],
        )
        options.run_options.inter_op_thread_pool = -1 if in_caller else 0
        if is_new:
            with self._editing():  # It takes in the graph as it stands, so no operation may be half made.
                extend()
        return link(self.tf_session, options)  # The slow part, during which others may add to the graph.

    def close(self) -> None:
        self._calls.clear()
        self.tf_session.close()


class Copies(Values):
    """A second set of values, of just the variables that its functions use."""

    def __init__(self, tf_session: Any, original: Values) -> None:
        super().__init__(tf_session, original._variable_named, original._editing)
        self._original, self._setters = original, original._setters
        self._used: Sequence[str] = ()

    def note_used(self, names: Sequence[str]) -> None:
        # Only the new ones. A function may be traced again in the midst of its work, which a read would wait for.
        if new := [name for name in names if name not in self._used]:
            self._used = [*self._used, *new]
            self.write(self._original.snapshot(new))

    def refresh(self) -> None:
        self.write(self._original.snapshot(self._used))
