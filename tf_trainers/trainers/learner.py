"""Hands experience to an algorithm, in the run's own thread or beside it, and keeps its last sound weights."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from tf_trainers.errors import DivergenceError
from tf_trainers.experience.steps import Steps
from tf_trainers.graph.session import Session
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.stats import Timers

Learn = Callable[[Steps, int], None]  # Takes new segments, and the step count that includes them.


class Learner:
    def __init__(self, learn: Learn, policy: TFPolicy, timers: Timers) -> None:
        self.acting_policy = policy
        self._learn, self._timers = learn, timers
        self._latest: dict[str, np.ndarray] = {}
        self._changes = policy.session.watch(policy.weight_names)
        self._changes.note(policy.weight_names)  # None has been read yet.

    def submit(self, steps: Steps, step: int) -> None:
        started = time.perf_counter()
        self._learn(steps, step)
        self._timers.add("learning", time.perf_counter() - started)

    def latest_weights(self) -> dict[str, np.ndarray]:
        self._catch_up()
        return self._latest

    def wait(self) -> None:
        """Returns once all that was submitted has been learned."""

    def close(self) -> None:
        pass

    def _catch_up(self) -> dict[str, np.ndarray]:
        """Returns the weights that have changed. Call it in the thread that learns."""
        changed = self._changes.take()
        self._latest = self._latest | changed  # A new dict, because snapshots hold the old one.
        return changed


class ThreadedLearner(Learner):
    """Learns while a copy of the policy goes on acting, at most `most_lag` steps ahead."""

    def __init__(self, learn: Learn, policy: TFPolicy, timers: Timers, most_lag: int) -> None:
        super().__init__(learn, policy, timers)
        self.acting_policy, self._most_lag = policy.clone(), most_lag
        self._catch_up()
        self._thread = ThreadPoolExecutor(1, "learner")
        self._pending: deque[tuple[int, Future[None]]] = deque()
        self._failed = False

    def submit(self, steps: Steps, step: int) -> None:
        self._pending.append((step, self._thread.submit(self._learn_and_publish, steps, step)))
        while self._pending and (self._pending[0][1].done() or step - self._pending[0][0] >= self._most_lag):
            self._pending.popleft()[1].result()  # An error in the thread surfaces here.

    def latest_weights(self) -> dict[str, np.ndarray]:
        return self._latest

    def wait(self) -> None:
        while self._pending:
            self._pending.popleft()[1].result()

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self.acting_policy.close()

    def _learn_and_publish(self, steps: Steps, step: int) -> None:
        if self._failed:
            return
        self._failed = True
        super().submit(steps, step)
        if changed := self._catch_up():
            self.acting_policy.load_weights(changed)
        self._failed = False


class SoundWeights:
    """A copy of a session's variables from before they diverged."""

    def __init__(self, session: Session, step: int) -> None:
        self._session = session
        self.keep(step)

    def keep(self, step: int) -> None:
        values = self._session.snapshot()
        for name, value in values.items():
            if not np.isfinite(value).all():
                raise DivergenceError(f"The variable {name} is not finite.")
        self.step, self._values = step, values

    def restore(self) -> int:
        """Returns the step that the weights are from."""
        self._session.write(self._values)
        return self.step
