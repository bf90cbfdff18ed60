"""Loggers that print to standard output, and whose level is set all at once."""

import logging
import sys
from logging import CRITICAL, DEBUG, ERROR, FATAL, INFO, NOTSET, WARNING

__all__ = ["CRITICAL", "DEBUG", "ERROR", "FATAL", "INFO", "NOTSET", "WARNING", "get_logger", "set_log_level"]

LOG_FORMAT = "[%(levelname)s] %(message)s"

_loggers: set[logging.Logger] = set()
_level = NOTSET


class _Console(logging.Handler):
    """Prints only what no other handler would, so that a line never shows twice."""

    def emit(self, record: logging.LogRecord) -> None:
        logger: logging.Logger | None = logging.getLogger(record.name)
        first = None
        while logger:
            if any(not isinstance(handler, _Console) for handler in logger.handlers):
                return
            first = first or next(iter(logger.handlers), None)
            logger = logger.parent if logger.propagate else None
        if first is self:
            print(self.format(record), file=sys.stdout, flush=True)


def get_logger(name: str) -> logging.Logger:
    logger = logging.getLogger(name)
    if logger not in _loggers:
        _loggers.add(logger)
        console = _Console()
        console.setFormatter(logging.Formatter(LOG_FORMAT))
        logger.addHandler(console)
        if _level != NOTSET:
            logger.setLevel(_level)
    return logger


def set_log_level(log_level: int) -> None:
    """Applies to every logger from `get_logger`, past and future."""
    global _level
    _level = log_level
    for logger in _loggers:
        logger.setLevel(log_level)
