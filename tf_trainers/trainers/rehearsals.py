"""Builds each trainer's update while the games play, by having it rehearse one of no gradient steps."""

from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait

# Building holds the GIL, so play beside it is slow. A small network is built within this time, while its acting is
# still being compiled.
_HEAD_START_SECONDS = 0.5


class Rehearsals:
    """Those of one run. They take turns in one thread, since more would only keep the GIL from the games."""

    def __init__(self) -> None:
        self.thread = ThreadPoolExecutor(1, "rehearsal")
        # Not started at once, which would delay the behaviors that appear along with theirs.
        self.held_back: list[Callable[[Executor], Future[None]]] = []

    def give_head_start(self) -> None:
        """To a lone one. With several new behaviors, the games have waited long enough for their first actions."""
        if len(self.held_back) == 1:
            wait([self.held_back.pop()(self.thread)], _HEAD_START_SECONDS)

    def start(self) -> None:
        while self.held_back:
            self.held_back.pop(0)(self.thread)


class Rehearsal:
    """One trainer's. Without a run's `rehearsals`, it takes place at once."""

    def __init__(self, rehearsals: Rehearsals | None) -> None:
        self._rehearsals = rehearsals
        self._job: Future[None] | None = None
        self.has_failed = False

    def plan(self, build: Callable[[], None]) -> None:
        def start(thread: Executor) -> Future[None]:
            self._job = thread.submit(build)
            return self._job

        if self._rehearsals:
            self._rehearsals.held_back.append(start)
        else:
            build()

    @property
    def is_under_way(self) -> bool:
        return bool(self._job and not self._job.done())

    def finish(self) -> None:
        """Waits for it, and raises its error, once."""
        if job := self._job:
            self.has_failed = job.exception() is not None
            self._job = None
            job.result()

    def abandon(self) -> None:
        if self._job and not self._job.cancel():
            wait([self._job])
