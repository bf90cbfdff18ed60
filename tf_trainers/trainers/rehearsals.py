"""Builds each trainer's update while the games play, by having it rehearse one of no gradient steps."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

# Building holds the GIL, so play beside it is slow. A small network is built within this time, while its acting is
# still being compiled.
_HEAD_START_SECONDS = 0.5


class Rehearsals:
    """Those of one run. They take turns in one thread, since more would only keep the GIL from the games."""

    def __init__(self) -> None:
        self.thread = ThreadPoolExecutor(1, "rehearsal")
        self.held_back: list[Rehearsal] = []  # So that they do not delay the behaviors that appear along with theirs.

    def give_head_start(self) -> None:
        """To a lone one. With several new behaviors, the games have waited long enough for their first actions."""
        if len(self.held_back) == 1:
            wait([self.held_back.pop().start()], _HEAD_START_SECONDS)

    def start(self) -> None:
        while self.held_back:
            self.held_back.pop(0).start()


class Rehearsal:
    """One trainer's. If it never starts, the first update builds what it needs."""

    def __init__(self, rehearsals: Rehearsals) -> None:
        self._rehearsals = rehearsals
        self._job: Future[None] | None = None

    def plan(self, build: Callable[[], None]) -> None:
        self._build = build
        self._rehearsals.held_back.append(self)

    def start(self) -> Future[None]:
        self._job = self._rehearsals.thread.submit(self._build)
        return self._job

    @property
    def is_under_way(self) -> bool:
        return bool(self._job and not self._job.done())

    def finish(self) -> None:
        """Waits for it, and raises its error, once."""
        if job := self._job:
            wait([job])
            self._job = None
            job.result()

    def abandon(self) -> None:
        if self._job and not self._job.cancel():
            wait([self._job])
