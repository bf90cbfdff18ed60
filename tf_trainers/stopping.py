"""Turns Ctrl+C and requests to terminate into a wish that the run grants at its next consistent point."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


@contextmanager
def stop_requests() -> Iterator[Callable[[], bool]]:
    """Yields a function that tells whether a stop was asked for. Asking again interrupts nothing."""
    received: list[int] = []
    previous = {}
    if threading.current_thread() is threading.main_thread():  # Python lets no other thread handle signals.
        for number in _SIGNALS:
            # A hang-up that is being ignored, as under nohup, stays ignored.
            if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:
                previous[number] = signal.signal(number, lambda number, _frame: received.append(number))

    def requested() -> bool:
        if received:
            logger.info("Learning was interrupted by %s. Saving, then exiting.", signal.Signals(received[0]).name)
        return bool(received)

    try:
        yield requested
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
