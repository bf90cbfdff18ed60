"""A run's output: its folder in results/, and the copies that old pipelines look for."""

from tf_trainers.results.publishing import publish
from tf_trainers.results.run_folder import RunFolder

__all__ = ["RunFolder", "publish"]
