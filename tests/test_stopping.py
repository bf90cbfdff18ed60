import signal

import pytest

from tf_trainers.stopping import stop_requests

pytestmark = pytest.mark.skipif(not hasattr(signal, "SIGUSR1"), reason="these signals are POSIX's")


@pytest.mark.parametrize(
    ("name", "before", "stops"),
    [
        ("SIGTERM", signal.SIG_DFL, True),
        ("SIGHUP", signal.SIG_DFL, True),
        ("SIGHUP", signal.SIG_IGN, False),
        ("SIGUSR1", signal.SIG_DFL, True),
        ("SIGUSR2", lambda *arguments: None, False),
    ],
)
def test_a_signal_asks_for_a_stop_unless_it_has_another_use(name, before, stops):
    number = signal.Signals[name]
    original = signal.signal(number, before)
    try:
        with stop_requests() as requested:
            assert not requested()
            signal.raise_signal(number)
            assert requested() == stops
        assert signal.getsignal(number) == before
    finally:
        signal.signal(number, original)
