"""Gradient steps that go on beside the caller's work, on copies of the variables that they use."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from threading import TIMEOUT_MAX, Event
from typing import Any

import numpy as np

from tf_trainers.cores import usable_cores
from tf_trainers.graph.descent import GradientSteps, Step
from tf_trainers.graph.session import Loan, Session

# The next start moves by this share of how far the end was off. Not by all, since it moves the caller's return too.
_CORRECTION = 0.6


class StepsAside:
    """They see the variables as they were beforehand, so the result does not depend on when they run.

    What they train is on loan until `finish`, or until somebody reads or writes it through the session.
    """

    def __init__(self, session: Session, step: Step, trained: Sequence[str], compiled: bool) -> None:
        self._session, self._trained = session, trained
        self._copies = session.copies(threads=max(usable_cores() // 2, 1))  # The other half is for playing.
        self.steps = GradientSteps(session, step, compiled, self._copies)
        self._job: Future[dict[str, float]] | None = None
        self._delay = TIMEOUT_MAX  # The most seconds for which the caller's own steps have all the cores.

    @contextmanager
    def beside(self, gather: Callable[[np.ndarray], Any], batches: np.ndarray, wait: bool) -> Iterator[None]:
        """Around the caller's own gradient steps. It takes the arguments of `GradientSteps`.

        wait: whether `finish` comes right after. If not, they are timed to end as it comes, judging by the last
        time. Ending earlier or later than that leaves a core idle.
        """
        self.steps(gather, batches[:0])  # Tracing tells which variables they use.
        if not len(batches) or self._session.should_stop():
            yield
            return
        self._copies.refresh()
        caller_done = Event()
        self._start(partial(self.steps, gather, batches), 0.0 if wait else self._delay, caller_done)
        try:
            yield
        finally:
            caller_done.set()

    def finish(self) -> dict[str, float]:
        """Waits for the steps, and returns their statistics, once."""
        job, self._job = self._job, None
        self._session.recall()
        return job.result() if job else {}

    def _start(self, steps: Callable[[], dict[str, float]], delay: float, caller_done: Event) -> None:
        queued = started = ended = time.perf_counter()

        def run() -> dict[str, float]:
            nonlocal started, ended
            caller_done.wait(delay)
            started = time.perf_counter()
            stats = steps()
            ended = time.perf_counter()
            return stats

        def give_back() -> dict[str, np.ndarray]:
            asked = time.perf_counter()
            caller_done.set()  # A script may ask in the midst of the caller's steps.
            job.exception()  # Waits. It is for `finish` to raise one.
            self._delay = max(started - queued + _CORRECTION * (asked - ended), 0.0)
            return self._copies.snapshot(self._trained)

        self._job = job = self._session.background.submit(run)
        self._session.loan = Loan(frozenset(self._trained), give_back)
