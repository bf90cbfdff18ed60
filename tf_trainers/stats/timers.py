"""Where a run's time goes, and the gauges that tuning scripts read from timers.json."""

import sys
import time
from collections import defaultdict
from typing import Any

from tf_trainers import __version__

_FORMAT_VERSION = "0.1.0"


class Timers:
    """Seconds by name, from the moment this is made. Each name is added to by one thread."""

    def __init__(self) -> None:
        self.metadata = {
            "timer_format_version": _FORMAT_VERSION,
            "start_time_seconds": str(int(time.time())),
            "python_version": sys.version,
            "command_line_arguments": " ".join(sys.argv),
            "tf_trainers_version": __version__,
        }
        self._started = time.perf_counter()
        self.start_up = 0.0  # Seconds until the first behavior could act.
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._counts: defaultdict[str, int] = defaultdict(int)
        self._gauges: dict[str, dict[str, float]] = {}

    def add(self, name: str, seconds: float) -> None:
        self._counts[name] += 1
        self._seconds[name] += seconds

    def totals(self) -> dict[str, float]:
        return dict(self._seconds)

    def elapsed(self) -> float:
        return time.perf_counter() - self._started

    def set_gauge(self, name: str, value: float) -> None:
        gauge = self._gauges.get(name, {"min": value, "max": value, "count": 0})
        self._gauges[name] = {
            "value": value,
            "min": min(gauge["min"], value),
            "max": max(gauge["max"], value),
            "count": gauge["count"] + 1,
        }

    def as_tree(self) -> dict[str, Any]:
        """The contents of timers.json."""
        elapsed, totals = self.elapsed(), self.totals()
        return {
            "name": "root",
            "gauges": dict(self._gauges),
            "metadata": {**self.metadata, "end_time_seconds": str(int(time.time()))},
            "total": elapsed,
            "count": 1,
            # Threaded learning overlaps the rest, so the parts can exceed the whole.
            "self": max(0.0, elapsed - sum(totals.values())),
            "children": {
                name: {"total": seconds, "count": self._counts[name], "self": seconds}
                for name, seconds in totals.items()
            },
        }
