"""run_logs/training_status.json: the checkpoints, ratings and lessons of a run, in the original's layout."""

import json
import logging
from pathlib import Path
from typing import Any

import numpy as np

from tf_trainers import __version__
from tf_trainers.files import write_file

logger = logging.getLogger(__name__)

_FORMAT_VERSION = "0.3.0"
_READABLE_VERSIONS = ("0.1.0", "0.2.0", _FORMAT_VERSION)

Status = dict[str, dict[str, Any]]


def write_status(path: Path, behaviors: Status, lessons: dict[str, int]) -> None:
    # Behaviors, parameters and the metadata share one level, so those with the same name share an entry.
    status = {name: dict(entry) for name, entry in behaviors.items()}
    for parameter, lesson in lessons.items():
        status.setdefault(parameter, {})["lesson_num"] = lesson
    status.setdefault("metadata", {}).update(stats_format_version=_FORMAT_VERSION, tf_trainers_version=__version__)
    write_file(path, json.dumps(status, indent=4, default=_plain))


def read_status(path: Path) -> Status:
    try:
        status = json.loads(path.read_bytes())
        if not isinstance(status, dict) or not all(isinstance(entry, dict) for entry in status.values()):
            raise ValueError("it is not a table of behaviors and parameters")
    except (OSError, ValueError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        logger.warning("Could not read %s (%s). Going on with what the checkpoints hold.", path, cause)
        return {}
    version = status.get("metadata", {}).get("stats_format_version", _FORMAT_VERSION)
    if version not in _READABLE_VERSIONS:
        logger.warning("%s has the unknown format %s, so parts of it may be misread.", path, version)
    return status


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else str(value)
