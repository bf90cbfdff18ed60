"""Making room for a new run without deleting an old one."""

import logging
import os
from itertools import count
from pathlib import Path

logger = logging.getLogger(__name__)


def move_aside(path: Path) -> Path:
    """Renames a file or folder to the first free name of `<name>.old-1`, `<name>.old-2` and so on."""
    names = (path.with_name(f"{path.name}.old-{number}") for number in count(1))
    aside = next(name for name in names if not os.path.lexists(name))
    path.rename(aside)
    logger.info("An earlier run's %s is kept as %s.", path, aside)
    return aside
