"""The places that summaries go to: the console, TensorBoard, CSV files and timers.json."""

import csv
import io
import logging
import math
import time
from pathlib import Path
from typing import Any

import numpy as np

from tf_trainers.file_names import file_name
from tf_trainers.files import append_to_file, write_file
from tf_trainers.stats import events, tags
from tf_trainers.stats.reporter import Aggregation, StatsPropertyType, StatsSummary, StatsWriter
from tf_trainers.stats.timers import Timers

logger = logging.getLogger(__name__)


class ConsoleWriter(StatsWriter):
    """Logs the original's line, to the letter, because scripts parse it."""

    logger = logger

    def __init__(self, rank: int | None = None) -> None:
        self.rank = rank
        self._started = time.monotonic()

    @classmethod
    def settings_logger(cls) -> logging.Logger:
        """For each behavior's hyperparameters, so that they can be silenced apart from the summaries."""
        return cls.logger.getChild("settings")

    def write_stats(self, category: str, values: dict[str, StatsSummary], step: int) -> None:
        is_training = tags.IS_TRAINING in values and values[tags.IS_TRAINING].mean > 0
        activity = "Training" if is_training else "Not Training"
        parts = [category, f"Step: {step}", f"Time Elapsed: {time.monotonic() - self._started:.3f} s"]
        if tags.REWARD in values:
            if self.rank is not None:
                parts.append(f"Rank: {self.rank}")
            parts.append(f"Mean Reward: {values[tags.REWARD].mean:.3f}")
            if tags.GROUP_REWARD in values:
                parts.append(f"Mean Group Reward: {values[tags.GROUP_REWARD].mean:.3f}")
            else:
                parts.append(f"Std of Reward: {values[tags.REWARD].std:.3f}")
            parts.append(activity)
            if tags.ELO in values:
                parts.append(f"ELO: {values[tags.ELO].mean:.3f}")
        else:
            parts += ["No episode was completed since last summary", activity]
        self.logger.info("%s.", ". ".join(parts))

    def add_property(self, category: str, property_type: StatsPropertyType, value: Any) -> None:
        if property_type is StatsPropertyType.HYPERPARAMETERS:
            self.settings_logger().info("Hyperparameters for behavior name %s: \n%s", category, _outline(value, "\t"))


class TensorboardWriter(StatsWriter):
    """Writes each category's events to its own folder in `run_folder`."""

    def __init__(self, run_folder: Path | str) -> None:
        self.run_folder = Path(run_folder)
        self._files: dict[str, events.EventFile] = {}
        self._started: set[str] = set()

    def write_stats(self, category: str, values: dict[str, StatsSummary], step: int) -> None:
        file = self._file(category)
        if category not in self._started:
            file.start_at(step)
            self._started.add(category)
        entries = []
        for tag, summary in values.items():
            entries.append(events.scalar(tag, summary.aggregated_value))
            if summary.aggregation_method is Aggregation.HISTOGRAM and np.isfinite(summary.full_dist).any():
                entries.append(events.histogram(f"{tag}_hist", summary.full_dist[np.isfinite(summary.full_dist)]))
        file.write(step, entries)

    def add_property(self, category: str, property_type: StatsPropertyType, value: Any) -> None:
        if property_type is StatsPropertyType.HYPERPARAMETERS:
            code_block = _outline(value, " " * 4)
            self._file(category).write(0, [events.text("Hyperparameters", code_block)])

    def _file(self, category: str) -> events.EventFile:
        if category not in self._files:
            self._files[category] = events.EventFile(self.run_folder / file_name(category))
        return self._files[category]


class CSVWriter(StatsWriter):
    """Writes `<category>.csv` in `run_folder`: a row for each summary, and a column for each tag."""

    _GAP = "None"

    def __init__(self, run_folder: Path | str) -> None:
        self.run_folder = Path(run_folder)
        self._columns: dict[str, list[str]] = {}

    def write_stats(self, category: str, values: dict[str, StatsSummary], step: int) -> None:
        path = self.run_folder / f"{file_name(category)}.csv"
        row = {_as_cell(tag): summary.aggregated_value for tag, summary in values.items()} | {"Steps": step}
        columns = self._columns.get(category)
        if columns is None or not row.keys() <= set(columns):
            columns = self._columns[category] = self._rewrite(path, list(row), step)
        line = io.StringIO()
        csv.DictWriter(line, columns, self._GAP).writerow(row)
        append_to_file(path, line.getvalue().encode())

    def _rewrite(self, path: Path, needed: list[str], step: int) -> list[str]:
        """Makes room for new tags, and drops the rows that a killed run wrote after its last checkpoint."""
        earlier = path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else ""
        reader = csv.DictReader(io.StringIO(earlier), restval=self._GAP)
        columns = list(dict.fromkeys(["Steps", *(reader.fieldnames or []), *needed]))
        table = io.StringIO()
        writer = csv.DictWriter(table, columns, self._GAP, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(row for row in reader if row.get("Steps", "").isdecimal() and int(row["Steps"]) < step)
        write_file(path, table.getvalue())
        return columns


class GaugeWriter(StatsWriter):
    """Keeps each tag's latest, lowest and highest summary in timers.json."""

    def __init__(self, timers: Timers) -> None:
        self._timers = timers

    def write_stats(self, category: str, values: dict[str, StatsSummary], step: int) -> None:
        for tag, summary in values.items():
            if math.isfinite(summary.sum):  # JSON has no NaN.
                name = f"{category}.{tag}".replace("/", ".").replace(" ", "")
                self._timers.set_gauge(f"{name}.mean", summary.mean)
                self._timers.set_gauge(f"{name}.sum", summary.sum)


def _as_cell(tag: str) -> str:
    """Games choose tags, and a spreadsheet would run one that looks like a formula."""
    line = " ".join(tag.splitlines())
    return f"'{line}" if line.lstrip().startswith(("=", "+", "-", "@")) else line


def _outline(settings: dict[str, Any], margin: str) -> str:
    lines = []
    for key, value in settings.items():
        if isinstance(value, dict) and value:
            lines += [f"{margin}{key}:\t", _outline(value, margin + "  ")]
        else:
            lines.append(f"{margin}{key}:\t{value}")
    return "\n".join(lines)
