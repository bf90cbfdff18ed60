"""Gathers one behavior's statistics between summaries, and hands each summary to the writers."""

import logging
import threading
from array import array
from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

logger = logging.getLogger(__name__)


class Aggregation(Enum):
    """How a tag's values become one. The numbers are those that Unity's StatsRecorder sends."""

    AVERAGE = 0
    MOST_RECENT = 1
    SUM = 2
    HISTOGRAM = 3


class StatsPropertyType(Enum):
    HYPERPARAMETERS = "hyperparameters"  # A dict.
    SELF_PLAY = "selfplay"  # A bool.


class StatsSummary(NamedTuple):
    """The values of one tag since the last summary."""

    full_dist: np.ndarray  # [N] float64
    aggregation_method: Aggregation = Aggregation.AVERAGE

    @classmethod
    def empty(cls) -> StatsSummary:
        return cls(np.empty(0))

    @property
    def num(self) -> int:
        return len(self.full_dist)

    @property
    def sum(self) -> float:
        return float(np.sum(self.full_dist))

    @property
    def mean(self) -> float:
        return self.sum / self.num if self.num else 0.0

    @property
    def std(self) -> float:
        return float(np.std(self.full_dist)) if self.num else 0.0

    @property
    def aggregated_value(self) -> float:
        return self.sum if self.aggregation_method is Aggregation.SUM else self.mean


class StatsWriter:
    """A place that summaries go to. A category is a behavior's name."""

    def write_stats(self, category: str, values: dict[str, StatsSummary], step: int) -> None:
        """Receives the summary of every tag that has had a value since the last call."""

    def add_property(self, category: str, property_type: StatsPropertyType, value: Any) -> None:
        """Receives a fact that holds for the whole run."""

    def on_add_stat(self, category: str, key: str, value: float, aggregation: Aggregation) -> None:
        """Receives each value as it is reported. Overriding this slows training."""

    def close(self) -> None:
        """Called once by whoever made the writer, after the last summary."""


class StatsReporter:
    """Acting and learning may report from different threads."""

    def __init__(self, category: str, writers: Iterable[StatsWriter] = ()) -> None:
        self.category = category
        self.writers = list(writers)
        self._listeners = [writer for writer in self.writers if _wants_each_value(writer)]
        self._values: dict[str, array[float]] = {}
        self._aggregations: dict[str, Aggregation] = {}
        self._lock = threading.Lock()
        self._failing: set[int] = set()  # The places of the writers whose last call failed.

    def add_stat(self, key: str, value: float, aggregation: Aggregation = Aggregation.AVERAGE) -> None:
        self.add_stats(key, np.array([value]), aggregation)

    def add_stats(self, key: str, values: np.ndarray, aggregation: Aggregation = Aggregation.AVERAGE) -> None:
        """Reports every element of `values`. They are copied, so the caller may reuse the array."""
        values = np.asarray(values, np.float64).ravel()
        if not len(values):
            return
        with self._lock:
            self._aggregations[key] = aggregation
            if aggregation is Aggregation.MOST_RECENT:
                self._values[key] = array("d", [values[-1]])
            else:
                self._values.setdefault(key, array("d")).frombytes(values.tobytes())
        for listener in self._listeners:
            for value in values.tolist():
                listener.on_add_stat(self.category, key, value, aggregation)

    def set_stat(self, key: str, value: float) -> None:
        self.add_stat(key, value, Aggregation.MOST_RECENT)

    def add_property(self, property_type: StatsPropertyType, value: Any) -> None:
        self._tell_writers(lambda writer: writer.add_property(self.category, property_type, value))

    def get_stats_summaries(self, key: str) -> StatsSummary:
        with self._lock:
            return self._summary(key) if key in self._values else StatsSummary.empty()

    def write_stats(self, step: int) -> None:
        """Writes a summary of everything reported since the last one, and forgets it."""
        with self._lock:
            summaries = {key: self._summary(key) for key in self._values}
            self._values.clear()
            self._aggregations.clear()
        self._tell_writers(lambda writer: writer.write_stats(self.category, summaries, step))

    def _tell_writers(self, tell: Callable[[StatsWriter], None]) -> None:
        """A full disk leaves a gap in the graphs, but does not end the run."""
        for place, writer in enumerate(self.writers):
            try:
                tell(writer)
                self._failing.discard(place)
            except OSError as error:
                if place not in self._failing:
                    logger.warning("Statistics of %s are lost until this is put right: %s", self.category, error)
                self._failing.add(place)

    def _summary(self, key: str) -> StatsSummary:
        return StatsSummary(np.array(self._values[key]), self._aggregations[key])


def _wants_each_value(writer: StatsWriter) -> bool:
    return getattr(writer.on_add_stat, "__func__", None) is not StatsWriter.on_add_stat
