"""The entry points through which other packages extend a run."""

from tf_trainers.stats.plugins import ENTRY_POINT_GROUP as ML_AGENTS_STATS_WRITER

__all__ = ["ML_AGENTS_STATS_WRITER"]
