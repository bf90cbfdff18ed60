"""A graph, its session and its variables, with a cheap way to call into it."""

import logging
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from tf_trainers.graph.devices import CPU, session_config
from tf_trainers.graph.tensorflow import Tensor, tf, v1

logger = logging.getLogger(__name__)

Call = Callable[..., list[np.ndarray]]
Item = TypeVar("Item")
Result = TypeVar("Result")


class Session:
    def __init__(self, seed: int = 0, device: str = CPU, optimized: bool = True, single_core: bool = False) -> None:
        """device: holds all variables and runs all functions, since XLA reaches no variable on another.

        optimized: whether TensorFlow rewrites the graph for speed, which does not pay if it runs only once,
        or if XLA compiles it.
        single_core: whether each operation keeps to one core.
        """
        self.graph = tf.Graph()
        self.graph.seed = seed % 2**31
        self.rng = np.random.default_rng(seed % 2**32)  # Draws the initial weights.
        self.variables: dict[str, tf.Variable] = {}  # All that a checkpoint holds, by name.
        self.device = device
        self._watchers: list[Changes] = []
        self.tf_session = _WatchedSession(self.graph, _config(device, optimized, single_core), self._watchers)
        self.should_stop: Callable[[], bool] = lambda: False  # Long work asks between calls.
        self.background = ThreadPoolExecutor(2, "session")  # One thread for an actor, and one for its critic.
        self._initial: dict[str, np.ndarray] = {}
        self._knobs: dict[str, tf.Variable] = {}
        self._setters: dict[str, tuple[Tensor, tf.Operation]] = {}
        self._calls: dict[tuple[str, ...], Call] = {}
        self._building = threading.RLock()
        self._compiler_failed = False

    @contextmanager
    def building(self) -> Iterator[None]:
        """Adds to this graph. Variables made inside, by anyone, are initialised and saved from then on."""
        with self._editing():
            yield
            known = self.variables | self._knobs
            strangers = [variable for variable in v1.global_variables() if variable.op.name not in known]
            self.variables |= {variable.op.name: variable for variable in strangers}
            initial, self._initial = self._initial, {}
            if initial:
                self.write(initial)
            if strangers:
                self.tf_session.run([variable.initializer for variable in strangers])

    @contextmanager
    def _editing(self) -> Iterator[None]:
        with self._building, self.graph.as_default(), self._on_device():
            yield

    def _on_device(self) -> Any:
        # A session for the CPU sees nothing else, so its graph need name no device, and an exported one must not.
        return self.graph.device(None if self.device == CPU else self.device)

    def add_variable(self, name: str, initial: np.ndarray, trainable: bool = True, saved: bool = True) -> tf.Variable:
        """Call while `building`. Values are fed rather than embedded, which keeps the graph small."""
        with tf.init_scope(), v1.name_scope(None), self._on_device():
            value = v1.placeholder(initial.dtype, initial.shape)
            variable = v1.Variable(value, trainable=trainable, name=name, use_resource=True)
        (self.variables if saved else self._knobs)[name] = variable
        self._setters[name] = value, variable.initializer
        self._initial[name] = initial
        return variable

    def add_knob(self, name: str, value: float) -> tf.Variable:
        """A number that the config decides, such as a learning rate. No checkpoint can override it."""
        return self.add_variable(name, np.array(value, np.float32), trainable=False, saved=False)

    def read(self, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        """Copies of the variables' values, by default all."""
        names = list(self.variables) if names is None else names
        if (key := ("read", *names)) not in self._calls:
            with self._editing():
                self._calls[key] = self.make_call([], [self.variables[name].read_value() for name in names])
        return {name: np.array(value) for name, value in zip(names, self._calls[key](), strict=True)}

    def write(self, values: Mapping[str, np.ndarray | float]) -> None:
        if (key := ("write", *values)) not in self._calls:
            with self._editing():
                setters = [self._setter(name) for name in values]
                self._calls[key] = self.make_call([value for value, _ in setters], [], [op for _, op in setters])
        # Copied, because TensorFlow may adopt a fed array as the variable's own storage.
        self._calls[key](*(np.array(value, self._setters[n][0].dtype.as_numpy_dtype) for n, value in values.items()))
        self.note_written(values)

    def watch(self, names: Sequence[str]) -> "Changes":
        """For keeping a copy of these variables up to date from now on."""
        self._watchers.append(changes := Changes(self, names))
        return changes

    def note_written(self, names: Collection[str]) -> None:
        for changes in self._watchers:
            changes.note(names)

    def _setter(self, name: str) -> tuple[Tensor, tf.Operation]:
        if name not in self._setters:
            variable = self.variables[name]
            value = v1.placeholder(variable.dtype.base_dtype, variable.shape)
            self._setters[name] = value, variable.assign(value, read_value=False)
        return self._setters[name]

    def make_call(
        self,
        feeds: Sequence[Tensor],
        fetches: Sequence[Tensor],
        targets: Sequence[tf.Operation] = (),
        in_caller: bool = True,
    ) -> Call:
        """A function from fed arrays to fetched arrays. `in_caller` spares small graphs the thread pool."""
        try:
            from tensorflow.core.protobuf.config_pb2 import CallableOptions

            # Private, but it saves about 150 µs of Python per call, which `Session.make_callable` does not.
            prepare = self.tf_session._make_callable_from_options
        except (ImportError, AttributeError):
            run = super(_WatchedSession, self.tf_session).run
            return lambda *arrays: run([list(fetches), list(targets)], dict(zip(feeds, arrays, strict=True)))[0]
        options = CallableOptions(
            feed=[tensor.name for tensor in feeds],
            fetch=[tensor.name for tensor in fetches],
            target=[operation.name for operation in targets],
        )
        options.run_options.inter_op_thread_pool = -1 if in_caller else 0
        with self._building:  # The session takes in the graph as it stands, so no operation may be half made.
            return prepare(options)

    def side_by_side(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Does `work` on two items at a time, which gains because a call into the graph lets go of the GIL."""
        if len(items) == 1:
            return [work(items[0])]
        jobs = [self.background.submit(work, item) for item in items]
        try:
            return [job.result() for job in jobs]
        finally:
            wait(jobs)  # After a failure or Ctrl+C too, or one could be writing variables while the caller saves them.

    def note_uncompiled(self, error: Exception) -> None:
        logger.debug("XLA's reason: %s", error)
        if not self._compiler_failed:
            logger.warning("XLA cannot compile part of this model, so that part runs uncompiled and more slowly.")
        self._compiler_failed = True

    def close(self) -> None:
        self.background.shutdown(cancel_futures=True)
        self._calls.clear()
        self._watchers.clear()
        self.tf_session.close()


class Changes:
    """Knows which of some variables have been written, by `write`, by a function or by `tf_session.run`."""

    def __init__(self, session: Session, names: Sequence[str]) -> None:
        self._session, self.names = session, names
        self._written: set[str] = set()

    def note(self, names: Collection[str]) -> None:
        self._written.update(name for name in names if name in self.names)

    def take(self) -> dict[str, np.ndarray]:
        """The values of those that were written since the last call."""
        if not self._written:
            return {}
        names = [name for name in self.names if name in self._written]
        self._written.difference_update(names)
        return self._session.read(names)


class _WatchedSession(v1.Session):
    """Users' scripts and savers run operations of their own, which may write any variable."""

    def __init__(self, graph: tf.Graph, config: Any, watchers: list[Changes]) -> None:
        super().__init__(graph=graph, config=config)
        self._watchers = watchers

    def run(self, *arguments: Any, **options: Any) -> Any:
        results = super().run(*arguments, **options)
        for changes in self._watchers:
            changes.note(changes.names)
        return results


def _config(device: str, optimized: bool, single_core: bool) -> Any:
    config = session_config(device)
    if single_core:
        config.intra_op_parallelism_threads = 1
    if not optimized:
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    return config
