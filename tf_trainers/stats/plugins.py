"""Stats writers from other installed packages, which register them as they did with the original."""

import logging
from importlib.metadata import entry_points

from tf_trainers.stats.reporter import StatsWriter

logger = logging.getLogger(__name__)

ENTRY_POINT_GROUP = "mlagents.stats_writer"


def plugin_writers(options: object) -> list[StatsWriter]:
    """Each entry point is a function from the `RunOptions` to a list of writers."""
    writers: list[StatsWriter] = []
    for plugin in entry_points(group=ENTRY_POINT_GROUP):
        if plugin.module.startswith("mlagents."):  # The original registers its own, which every run here has.
            continue
        try:
            writers += plugin.load()(options)
        except Exception as error:  # Somebody else's code, which must not stop every run on this machine.
            logger.error("The stats writer plug-in %s is left out, because it failed: %r", plugin.value, error)
    return writers
