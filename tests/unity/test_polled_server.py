"""How the server waits, on a made-up clock and queue. `test_pool` serves real games with it."""

from types import SimpleNamespace

import pytest

from tf_trainers.unity import polled_server


class Queue:
    """Has the next call ready at the time `due`. A look takes 0.1 ms, and a deadline that is not past sleeps."""

    now, due, looks, sleeps = 1000.0, 0.0, 0, 0

    def poll(self, deadline):
        if deadline >= self.now:
            self.sleeps += 1
            self.now = min(deadline, self.due)
        else:
            self.looks += 1
            self.now += 1e-4
        return SimpleNamespace(tag=(lambda event: "call") if self.now >= self.due else None)


@pytest.fixture
def serve(monkeypatch):
    def serve(cores, games):
        queue = Queue()
        monkeypatch.setattr(polled_server, "usable_cores", lambda: cores)
        monkeypatch.setattr(polled_server, "time", SimpleNamespace(time=lambda: queue.now, monotonic=lambda: queue.now))
        server = polled_server.PolledServer()
        server._queue, server._servers = queue, [None] * games

        def wait(delay, timeout=1.0):
            """What a poll gives if the game takes `delay`, whether it kept the core busy, and whether it slept."""
            queue.due, queue.looks, queue.sleeps = queue.now + delay, 0, 0
            return server.poll(timeout), queue.looks > 1, queue.sleeps > 0

        return wait

    return serve


def test_it_stays_awake_only_while_the_game_is_quick(serve):
    wait = serve(cores=2, games=1)
    assert wait(0.001) == ("call", True, False)
    assert wait(0.010) == ("call", True, True)
    assert wait(0.010) == ("call", False, True)
    assert wait(0.001) == ("call", False, True)
    assert wait(0.001) == ("call", True, False)
    assert wait(5) == (None, True, True)
    assert wait(5) == (None, False, True)


@pytest.mark.parametrize(("cores", "games"), [(1, 1), (2, 2), (4, 8)])
def test_it_leaves_the_games_every_core_that_they_can_use(cores, games, serve):
    assert serve(cores, games)(0.001) == ("call", False, True)


def test_a_poll_without_a_timeout_never_sleeps(serve):
    wait = serve(cores=2, games=8)
    assert wait(0.001, timeout=0) == (None, False, False)
    assert wait(0, timeout=0) == ("call", False, False)
