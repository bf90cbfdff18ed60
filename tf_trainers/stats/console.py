"""What people see while a run goes: log lines, a progress bar, and a summary at the end."""

import logging
import re
import sys
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from tf_trainers.stats.timers import Timers

if TYPE_CHECKING:
    from rich.table import Table

_REDRAWS_PER_SECOND = 2
_SPEED_WINDOW_SECONDS = 30  # Long enough to span the pauses for learning.


def _printable(text: str) -> str:
    """Games choose names, which must neither steer the terminal nor break its encoding."""
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def show(text: str) -> None:
    # `print` looks up sys.stdout each time, and the progress bar swaps that for one that writes above the bar.
    with suppress(OSError):  # A closed terminal or pipe must not stop a run from saving.
        print(_printable(text) + "\n", end="", flush=True)  # One write, so that the lines of ranks do not mix.


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        show(f"[{record.levelname}] {self.format(record)}")


@contextmanager
def console_logging(debug: bool = False) -> Iterator[None]:
    """Prints this package's log records as `[INFO] message` for the length of the block."""
    logger = logging.getLogger("tf_trainers")
    handler = _ConsoleHandler()
    level, propagate = logger.level, logger.propagate
    if not any(isinstance(other, _ConsoleHandler) for other in logger.handlers):
        logger.addHandler(handler)
    logger.setLevel(logging.DEBUG if debug else logging.INFO)
    logger.propagate = False  # A handler on the root logger would print each line again.
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate


class Progress:
    """A live bar for each behavior. Outside a terminal it draws nothing."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[int, int, float | None]] = {}
        self._history: dict[str, deque[tuple[float, int]]] = {}  # The time and step at recent redraws.
        self._display = ExitStack()

    def __enter__(self) -> Progress:
        if sys.stdout.isatty():
            from rich.console import Console
            from rich.live import Live

            self._display.enter_context(
                Live(
                    console=Console(soft_wrap=True),
                    get_renderable=self._draw,
                    refresh_per_second=_REDRAWS_PER_SECOND,
                    redirect_stderr=sys.stderr.isatty(),
                    transient=True,
                )
            )
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):
            self._display.close()

    def update(self, behavior_name: str, step: int, max_steps: int, reward: float | None) -> None:
        """Only takes note; another thread draws."""
        self._latest[behavior_name] = step, max_steps, reward

    def _draw(self) -> Table:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        table = Table.grid(padding=(0, 2))
        table.add_column(style="bold", no_wrap=True, max_width=24)
        table.add_column()  # In a narrow terminal, only the bar shrinks.
        table.add_column(no_wrap=True)
        for name, (step, max_steps, reward) in self._latest.copy().items():
            speed = self._speed(name, step)
            figures = [f"step {step:,}"]
            if reward is not None:
                figures.append(f"reward {reward:.3f}")
            if speed > 0:
                figures += [f"{speed:,.0f} steps/s", f"{_duration(max(0, max_steps - step) / speed)} left"]
            table.add_row(Text(_printable(name)), ProgressBar(max_steps, step, width=30), "  ".join(figures))
        return table

    def _speed(self, name: str, step: int) -> float:
        now = time.monotonic()
        history = self._history.setdefault(name, deque())
        history.append((now, step))
        while now - history[0][0] > _SPEED_WINDOW_SECONDS:
            history.popleft()
        then, step_then = history[0]
        return (step - step_then) / (now - then) if now > then else 0.0


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))) if seconds < 365 * 86400 else "over a year"


@dataclass(frozen=True)
class BehaviorResult:
    """Where a run left one behavior."""

    step: int  # Counted over all resumes.
    new_steps: int  # Taken in this run.
    reward: float | None = None  # The last mean reward; None if no episode ended.
    model_path: Path | None = None
    curve_path: Path | None = None


def print_summary(timers: Timers, results: Mapping[str, BehaviorResult]) -> None:
    elapsed, parts = timers.elapsed(), timers.totals()
    parts["start-up and other"] = max(0.0, elapsed - sum(parts.values()))
    steps = sum(result.new_steps for result in results.values())
    speed = steps / (elapsed - timers.start_up)
    lines = ["", f"{steps:,} steps in {_duration(elapsed)} ({speed:,.0f} steps/s after start-up)"]
    lines += [f"  {name:<20}{seconds:>9.1f} s {seconds / elapsed:>5.0%}" for name, seconds in parts.items()]
    for name, result in results.items():
        reward = "no episode ended" if result.reward is None else f"mean reward {result.reward:.3f}"
        lines.append(f"{name}: step {result.step:,}, {reward}")
        paths = {"model": result.model_path, "curve": result.curve_path}
        lines += [f"  {label}  {path}" for label, path in paths.items() if path]
    show("\n".join(lines))
