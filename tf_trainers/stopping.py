"""Turns Ctrl+C and requests to terminate into a wish that the run grants at its next consistent point."""

import logging
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

logger = logging.getLogger(__name__)

_WARNINGS = "SIGUSR1", "SIGUSR2"  # As job schedulers send before a time limit.
_NAMES = "SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK", *_WARNINGS
_SIGNALS = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
_CONSOLE_EVENTS = {2: "the closing of the console", 5: "a logoff", 6: "a shutdown"}  # By Windows' numbers.


@contextmanager
def stop_requests() -> Iterator[Callable[[], bool]]:
    """Yields a function that tells whether a stop was asked for. Asking again interrupts nothing."""
    causes: list[str] = []
    announced = False

    def requested() -> bool:
        nonlocal announced
        if causes and not announced:
            announced = True
            logger.info("Learning was interrupted by %s. Please wait while the run ends.", causes[0])
        return bool(causes)

    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():  # Python lets no other thread handle signals.
            for number in filter(_means_stop, _SIGNALS):
                previous = signal.signal(number, lambda number, _: causes.append(signal.Signals(number).name))
                undo.callback(signal.signal, number, signal.SIG_DFL if previous is None else previous)
        if sys.platform == "win32":
            undo.enter_context(_console_events(causes.append))
        yield requested


def _means_stop(number: signal.Signals) -> bool:
    handler = signal.getsignal(number)
    if number.name in _WARNINGS:
        return handler == signal.SIG_DFL  # The program around the run may have its own use for them.
    return number.name != "SIGHUP" or handler != signal.SIG_IGN  # Under nohup, a hang-up stays ignored.


@contextmanager
def _console_events(report: Callable[[str], None]) -> Iterator[None]:
    """Windows ends the process as soon as the handler of such an event returns, so this one waits for the save."""
    import ctypes

    saved = threading.Event()

    def handle(event: int) -> bool:
        if event not in _CONSOLE_EVENTS:
            return False  # Ctrl+C and Ctrl+Break go on to become signals.
        report(_CONSOLE_EVENTS[event])
        return saved.wait()

    handler = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_ulong)(handle)  # type: ignore[attr-defined]
    install = ctypes.windll.kernel32.SetConsoleCtrlHandler  # type: ignore[attr-defined]
    install(handler, True)
    try:
        yield
    finally:
        saved.set()
        install(handler, False)
