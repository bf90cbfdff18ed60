"""A graph, its variables, and the session that holds their values."""

import logging
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from tf_trainers.graph.devices import CPU, session_config
from tf_trainers.graph.tensorflow import tf, v1
from tf_trainers.graph.values import Copies, Values

logger = logging.getLogger(__name__)


class Loan(NamedTuple):
    """Variables whose next values are being worked out elsewhere."""

    names: frozenset[str]
    give_back: Callable[[], dict[str, np.ndarray]]  # Waits for those values.


class Session(Values):
    def __init__(
        self, seed: int = 0, device: str = CPU, optimized: bool = True, splits_operations: bool = True
    ) -> None:
        """device: holds all variables and runs all functions, since XLA reaches no variable on another.

        optimized: whether TensorFlow rewrites the graph for speed, which does not pay if it runs only once,
        or if XLA compiles it.
        splits_operations: whether one operation may use several cores.
        """
        self.graph = tf.Graph()
        self.graph.seed = seed % 2**31
        self.rng = np.random.default_rng(seed % 2**32)  # Draws the initial weights.
        self.variables: dict[str, tf.Variable] = {}  # All that a checkpoint holds, by name.
        self.device = device
        self._watchers: list[Changes] = []
        self._config = _config(device, optimized, splits_operations)
        super().__init__(_WatchedSession(self, self._config), self._variable_or_knob, self._editing_graph)
        self.loan: Loan | None = None
        self.should_stop: Callable[[], bool] = lambda: False  # Long work asks between calls.
        self.background = ThreadPoolExecutor(2, "session")  # An actor and a critic compile at once.
        self._initial: dict[str, np.ndarray] = {}
        self._knobs: dict[str, tf.Variable] = {}
        self._copies: list[Copies] = []
        self._building, self._recalling = threading.RLock(), threading.Lock()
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
                self._initialize_unset(strangers)

    def _initialize_unset(self, variables: Sequence[tf.Variable]) -> None:
        """A script may have given its own a value already."""
        are_set = v1.Session.run(self.tf_session, [v1.is_variable_initialized(variable) for variable in variables])
        unset = [variable for variable, is_set in zip(variables, are_set, strict=True) if not is_set]
        v1.Session.run(self.tf_session, [variable.initializer for variable in unset])

    @contextmanager
    def _editing_graph(self) -> Iterator[None]:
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

    def _variable_or_knob(self, name: str) -> tf.Variable:
        return self._knobs[name] if name in self._knobs else self.variables[name]

    def snapshot(self, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        self.recall(names)
        return super().snapshot(list(self.variables) if names is None else names)

    def read(self, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        """Copies of the variables' values, by default all."""
        return {name: value.copy() for name, value in self.snapshot(names).items()}

    def write(self, values: Mapping[str, np.ndarray | float]) -> None:
        self.recall(values)
        super().write(values)

    def copies(self, threads: int) -> Copies:
        """A second set of values for this graph, whose operations share that many threads. It closes with this."""
        config = copy(self._config)
        config.intra_op_parallelism_threads = threads
        config.use_per_session_threads, config.inter_op_parallelism_threads = True, 1
        self._copies.append(Copies(v1.Session(graph=self.graph, config=config), self))
        return self._copies[-1]

    def recall(self, names: Collection[str] | None = None) -> None:
        """Waits for the variables that are on loan, if any of `names` is among them, and takes their values back."""
        if not (loan := self.loan) or (names is not None and loan.names.isdisjoint(names)):
            return
        with self._recalling:
            if self.loan is loan:
                super().write(loan.give_back())
                self.loan = None

    def watch(self, names: Sequence[str]) -> Changes:
        """For keeping a copy of these variables up to date from now on."""
        self._watchers.append(changes := Changes(self, names))
        return changes

    def note_written(self, names: Collection[str]) -> None:
        for changes in self._watchers:
            changes.note(names)

    def side_by_side[Item, Result](self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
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
        self._watchers.clear()
        self.loan = None
        for copies in self._copies:
            copies.close()
        super().close()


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
    """Users' scripts and savers run operations of their own, which may read or write any variable."""

    def __init__(self, session: Session, config: Any) -> None:
        super().__init__(graph=session.graph, config=config)
        self._owner = session

    def run(self, *arguments: Any, **options: Any) -> Any:
        self._owner.recall()
        results = super().run(*arguments, **options)
        self._owner.note_written(self._owner.variables)
        return results


def _config(device: str, optimized: bool, splits_operations: bool) -> Any:
    config = session_config(device)
    if not splits_operations:
        config.intra_op_parallelism_threads = 1
    if not optimized:
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    return config
