"""Statistics, with the process-wide list of writers that scripts add their own to."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from mlagents.tf_utils import globals as process
from mlagents_envs.logging_util import get_logger
from mlagents_envs.timers import set_gauge
from tf_trainers import stats as core
from tf_trainers.file_names import file_name
from tf_trainers.stats import Aggregation as StatsAggregationMethod
from tf_trainers.stats import StatsPropertyType, StatsWriter
from tf_trainers.stats.events import EVENT_FILES

Summaries = dict[str, core.StatsSummary]


class StatsSummary(core.StatsSummary):
    """Takes `(full_dist, aggregation_method)`, or `(mean, std, num)` as up to 0.23."""

    def __new__(cls, *args: Any, **fields: Any) -> StatsSummary:
        if len(args) + len(fields) == 3:
            return _Moments.of(*args, **fields)
        values, method = core.StatsSummary(*args, **fields)
        return super().__new__(cls, np.asarray(values, np.float64), method)

    def __eq__(self, other: object) -> bool:
        figures = "mean", "std", "num", "aggregation_method"
        return all(getattr(self, name) == getattr(other, name, None) for name in figures)

    def __ne__(self, other: object) -> bool:
        return not self == other


class _Moments(StatsSummary):
    mean, std, num = 0.0, 0.0, 0  # Given, where the base class computes them.

    @classmethod
    def of(cls, mean: float, std: float, num: int) -> _Moments:
        summary = tuple.__new__(cls, (np.full(num, mean, np.float64), StatsAggregationMethod.AVERAGE))
        vars(summary).update(mean=mean, std=std, num=num)
        return summary


class ConsoleWriter(core.ConsoleWriter):
    logger = get_logger(__name__)

    def __init__(self) -> None:
        super().__init__(process.get_rank())


class GaugeWriter(StatsWriter):
    """Keeps each tag's mean among the gauges of `mlagents_envs.timers`."""

    @staticmethod
    def sanitize_string(s: str) -> str:
        return s.replace("/", ".").replace(" ", "")

    def write_stats(self, category: str, values: Summaries, step: int) -> None:
        for tag, summary in values.items():
            set_gauge(self.sanitize_string(f"{category}.{tag}.mean"), summary.mean)


class TensorboardWriter(core.TensorboardWriter):
    def __init__(self, base_dir: str | Path, clear_past_data: bool = False, hidden_keys: Sequence[str] | None = None):
        super().__init__(base_dir)
        self.base_dir, self.hidden_keys = base_dir, list(hidden_keys or ())
        self._clear_past_data = clear_past_data
        self._cleared: set[str] = set()

    def write_stats(self, category: str, values: Summaries, step: int) -> None:
        self._clear_once(category)
        super().write_stats(category, {tag: values[tag] for tag in values if tag not in self.hidden_keys}, step)

    def add_property(self, category: str, property_type: StatsPropertyType, value: Any) -> None:
        self._clear_once(category)
        super().add_property(category, property_type, value)

    def _clear_once(self, category: str) -> None:
        if self._clear_past_data and category not in self._cleared:
            self._cleared.add(category)
            for events in (self.run_folder / file_name(category)).glob(EVENT_FILES):
                events.unlink()


class CSVWriter(core.CSVWriter):
    def __init__(self, base_dir: str | Path, required_fields: Sequence[str] | None = None) -> None:
        super().__init__(base_dir)
        self.base_dir, self.required_fields = base_dir, list(required_fields or ())

    def write_stats(self, category: str, values: Summaries, step: int) -> None:
        if all(field in values for field in self.required_fields):
            self.run_folder.mkdir(parents=True, exist_ok=True)
            super().write_stats(category, values, step)


class RegisteredWriters(StatsWriter):
    """Passes everything on to whatever is in `StatsReporter.writers` at that moment."""

    from_plugins: ClassVar[list[StatsWriter]] = []  # Those that a script had the installed plug-ins make.

    def __init__(self, run_folder: Path | None = None) -> None:
        """run_folder: of a run. Writers that would double its console line, event files or plug-ins are left out."""
        self._run_folder = run_folder and run_folder.resolve()

    def write_stats(self, category: str, values: Summaries, step: int) -> None:
        for writer in filter(self._adds_something, StatsReporter.writers):
            writer.write_stats(category, values, step)

    def add_property(self, category: str, property_type: StatsPropertyType, value: Any) -> None:
        for writer in filter(self._adds_something, StatsReporter.writers):
            writer.add_property(category, property_type, value)

    def on_add_stat(self, category: str, key: str, value: float, aggregation: StatsAggregationMethod) -> None:
        for writer in StatsReporter.writers:
            if hasattr(writer, "on_add_stat") and not self._is_doubled_plugin(writer):
                writer.on_add_stat(category, key, value, aggregation)

    def _adds_something(self, writer: StatsWriter) -> bool:
        if self._is_doubled_plugin(writer):
            return False
        if type(writer) is TensorboardWriter:
            return writer.run_folder.resolve() != self._run_folder
        return type(writer) is not ConsoleWriter or not self._run_folder

    def _is_doubled_plugin(self, writer: StatsWriter) -> bool:
        return bool(self._run_folder) and writer in self.from_plugins


class StatsReporter:
    """All reporters of one category share its values. During a run, so does the behavior of that name."""

    writers: ClassVar[list[StatsWriter]] = []
    by_category: ClassVar[dict[str, core.StatsReporter]] = {}

    def __init__(self, category: str) -> None:
        self.category = category

    @staticmethod
    def add_writer(writer: StatsWriter) -> None:
        StatsReporter.writers.append(writer)

    @property
    def shared(self) -> core.StatsReporter:
        if self.category not in self.by_category:
            self.by_category[self.category] = core.StatsReporter(self.category, [RegisteredWriters()])
        return self.by_category[self.category]

    def add_stat(
        self, key: str, value: float, aggregation: StatsAggregationMethod = StatsAggregationMethod.AVERAGE
    ) -> None:
        self.shared.add_stat(key, value, aggregation)

    def set_stat(self, key: str, value: float) -> None:
        self.shared.set_stat(key, value)

    def add_property(self, property_type: StatsPropertyType, value: Any) -> None:
        self.shared.add_property(property_type, value)

    def get_stats_summaries(self, key: str) -> StatsSummary:
        return StatsSummary(*self.shared.get_stats_summaries(key))

    def write_stats(self, step: int) -> None:
        self.shared.write_stats(step)

    def write_text(self, text: str, step: int) -> None:
        for writer in self.writers:
            if hasattr(writer, "write_text"):
                writer.write_text(self.category, text, step)
