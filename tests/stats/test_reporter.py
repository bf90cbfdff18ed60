import json

import numpy as np
import pytest

from tf_trainers.stats import Aggregation, GaugeWriter, StatsReporter, StatsWriter, Timers


class Recorder(StatsWriter):
    def __init__(self):
        self.summaries, self.values = [], []

    def write_stats(self, category, values, step):
        self.summaries.append((category, {tag: each.aggregated_value for tag, each in values.items()}, step))

    def on_add_stat(self, category, key, value, aggregation):
        self.values.append(value)


@pytest.mark.parametrize(
    ("aggregation", "expected"),
    [(Aggregation.AVERAGE, 3), (Aggregation.MOST_RECENT, 6), (Aggregation.SUM, 9), (Aggregation.HISTOGRAM, 3)],
)
def test_values_are_aggregated_then_forgotten(aggregation, expected):
    writer = Recorder()
    reporter = StatsReporter("B", [writer])
    reporter.add_stat("x", 1, aggregation)
    reporter.add_stats("x", np.array([2, 6], np.float32), aggregation)
    reporter.add_stats("nothing", np.empty(0), aggregation)
    reporter.write_stats(10)
    reporter.write_stats(20)
    assert writer.summaries == [("B", {"x": expected}, 10), ("B", {}, 20)]
    assert writer.values == [1, 2, 6]


def test_a_reused_array_does_not_change_what_was_reported():
    reporter, values = StatsReporter("B"), np.array([1.0, 5.0])
    reporter.add_stats("x", values)
    values[:] = 0
    summary = reporter.get_stats_summaries("x")
    assert (summary.mean, summary.std, summary.num, summary.sum) == (3, 2, 2, 6)


def test_reporters_share_nothing():
    StatsReporter("B", [Recorder()]).add_stat("x", 1)
    other = StatsReporter("B")
    assert (other.writers, other.get_stats_summaries("x").num) == ([], 0)


def test_timers_and_gauges_have_the_original_shape():
    timers = Timers()
    timers.add("game", 2.0)
    timers.add("game", 0.5)
    reporter = StatsReporter("My Bot", [GaugeWriter(timers)])
    for step, reward in enumerate([3, -1, np.nan, 2]):
        reporter.add_stat("Environment/Cumulative Reward", reward)
        reporter.write_stats(step)
    tree = json.loads(json.dumps(timers.as_tree(), allow_nan=False))
    assert timers.totals() == {"game": 2.5}
    assert tree["children"] == {"game": {"total": 2.5, "count": 2, "self": 2.5}}
    assert tree["gauges"]["MyBot.Environment.CumulativeReward.mean"] == {"value": 2, "min": -1, "max": 3, "count": 3}
