from tests.segments import make_segments
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec
from tf_trainers.stats import StatsReporter, StatsWriter
from tf_trainers.trainers.summaries import Summaries

SPEC = BehaviorSpec((SensorSpec((1,)),), ActionSpec(1))


def test_no_summary_is_skipped_and_every_episode_is_in_one():
    written = {}

    class Lengths(StatsWriter):
        def write_stats(self, category, values, step):
            lengths = values.get("Environment/Episode Length")
            written[step] = lengths.full_dist.tolist() if lengths else []

    summaries, step = Summaries(StatsReporter("Toy", [Lengths()]), frequency=10, training=True), 0
    for lengths in ([10], [25, 6], [3]):
        before, step = step, step + sum(lengths)
        summaries.write_due(summaries.score(make_segments(SPEC, lengths), before), before, step)
    summaries.finish(step)
    assert written == {10: [10], 20: [25], 30: [], 40: [6], 44: [3]}
