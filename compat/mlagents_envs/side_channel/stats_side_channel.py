from collections import defaultdict
from collections.abc import Mapping

from mlagents_envs.side_channel.side_channel import IncomingMessage, SideChannel
from tf_trainers.stats.reporter import Aggregation as StatsAggregationMethod
from tf_trainers.unity.side_channels import STATS, read_stat

__all__ = ["EnvironmentStats", "StatList", "StatsAggregationMethod", "StatsSideChannel"]

StatList = list[tuple[float, StatsAggregationMethod]]
EnvironmentStats = Mapping[str, StatList]


class StatsSideChannel(SideChannel):
    """Collects what the game gives its StatsRecorder."""

    def __init__(self) -> None:
        super().__init__(STATS)
        self.stats: defaultdict[str, StatList] = defaultdict(list)

    def on_message_received(self, msg: IncomingMessage) -> None:
        key, value, method = read_stat(msg.buffer)
        self.stats[key].append((value, method))

    def get_and_reset_stats(self) -> EnvironmentStats:
        stats, self.stats = self.stats, defaultdict(list)
        return stats
