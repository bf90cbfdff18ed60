"""Gradient steps that go on beside the caller's work, on copies of the variables that they use."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

import numpy as np

from tf_trainers.graph.descent import GradientSteps, Step
from tf_trainers.graph.devices import usable_cores
from tf_trainers.graph.session import Loan, Session

# If the caller is back within this share of the time that the steps take, they had better start with its own.
_SHORT_ABSENCE = 0.6


class StepsAside:
    """They see the variables as they were beforehand, so the result does not depend on when they run.

    What they train is on loan until `finish`, or until somebody reads or writes it through the session.
    """

    def __init__(self, session: Session, step: Step, trained: Sequence[str], compiled: bool) -> None:
        self._session, self._trained = session, trained
        self._copies = session.copies(threads=max(usable_cores() // 2, 1))  # The other half is for playing.
        self.steps = GradientSteps(session, step, compiled, self._copies)
        self._job: Future[dict[str, float]] | None = None
        self._caller_left = self._seconds = 0.0

    @contextmanager
    def beside(self, gather: Callable[[np.ndarray], Any], batches: np.ndarray, wait: bool) -> Iterator[None]:
        """Around the caller's own gradient steps. It takes the arguments of `GradientSteps`.

        wait: whether `finish` comes right after. If not, the caller's steps get all the cores first.
        """
        self.steps(gather, batches[:0])  # Tracing tells which variables they use.
        if not len(batches) or self._session.should_stop():
            yield
            return
        self._copies.refresh()
        early = wait or time.perf_counter() - self._caller_left < _SHORT_ABSENCE * self._seconds
        if early:
            self._start(gather, batches)
        yield
        if not early:
            self._start(gather, batches)
        self._caller_left = time.perf_counter()

    def finish(self) -> dict[str, float]:
        """Waits for the steps, and returns their statistics, once."""
        job, self._job = self._job, None
        self._session.recall()
        return job.result() if job else {}

    def _start(self, gather: Callable[[np.ndarray], Any], batches: np.ndarray) -> None:
        def run() -> dict[str, float]:
            started = time.perf_counter()
            stats = self.steps(gather, batches)
            self._seconds = time.perf_counter() - started
            return stats

        def give_back() -> dict[str, np.ndarray]:
            asked = time.perf_counter()
            job.exception()  # Waits. It is for `finish` to raise one.
            self._caller_left += time.perf_counter() - asked  # Waiting is no absence.
            return self._copies.read(self._trained)

        self._job = job = self._session.background.submit(run)
        self._session.loan = Loan(frozenset(self._trained), give_back)
