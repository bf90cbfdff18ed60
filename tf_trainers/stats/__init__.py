"""What a run measures, and how people get to see it."""

from tf_trainers.stats.console import BehaviorResult, Progress, console_logging, print_summary, show
from tf_trainers.stats.curve import plot_learning_curve, read_curve
from tf_trainers.stats.reporter import Aggregation, StatsPropertyType, StatsReporter, StatsSummary, StatsWriter
from tf_trainers.stats.timers import Timers
from tf_trainers.stats.writers import ConsoleWriter, CSVWriter, GaugeWriter, TensorboardWriter

__all__ = [
    "Aggregation",
    "BehaviorResult",
    "CSVWriter",
    "ConsoleWriter",
    "GaugeWriter",
    "Progress",
    "StatsPropertyType",
    "StatsReporter",
    "StatsSummary",
    "StatsWriter",
    "TensorboardWriter",
    "Timers",
    "console_logging",
    "plot_learning_curve",
    "print_summary",
    "read_curve",
    "show",
]
