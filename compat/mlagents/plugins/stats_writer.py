from mlagents.trainers.settings import RunOptions
from mlagents.trainers.stats import ConsoleWriter, GaugeWriter, RegisteredWriters, StatsWriter, TensorboardWriter
from tf_trainers.stats.plugins import plugin_writers


def get_default_stats_writers(run_options: RunOptions) -> list[StatsWriter]:
    return [TensorboardWriter(run_options.checkpoint_settings.write_path), GaugeWriter(), ConsoleWriter()]


def register_stats_writer_plugins(run_options: RunOptions) -> list[StatsWriter]:
    plugins = plugin_writers(run_options)
    RegisteredWriters.from_plugins += plugins
    return [*get_default_stats_writers(run_options), *plugins]
