import contextlib
import json
import socket
import time
from types import SimpleNamespace

import numpy as np
import pytest

from tf_trainers import sandbox
from tf_trainers.games import Actions
from tf_trainers.settings import EngineSettings, EnvironmentSettings
from tf_trainers.unity import UnityGames


def first_allowed(tick):
    actions = {}
    for behavior, (spec, _, decisions) in tick.reports.items():
        if decisions:
            count = len(decisions.agent_id)
            choices = [decisions.allowed[:, start:stop].argmax(1) for start, stop in spec.actions.branch_bounds]
            continuous = np.ones((count, spec.actions.continuous), np.float32)
            actions[behavior] = Actions(continuous, np.array(choices, np.int32).reshape(-1, count).T)
    return actions


@pytest.fixture
def play():
    """Answers ticks until `enough(ticks)` holds, or until there are that many, and returns them."""

    def play(games, enough):
        ticks, deadline = [], time.monotonic() + 60
        while not (enough(ticks) if callable(enough) else len(ticks) >= enough):
            assert time.monotonic() < deadline
            for tick in games.receive():
                ticks.append(tick)
                games.reply(tick.game, first_allowed(tick))
        return ticks

    return play


@pytest.fixture
def start(tmp_path):
    """Starts sandbox games with the given options, or `command`, or with neither waits for an editor."""
    with contextlib.ExitStack() as stack:

        def start(options=None, *, command=None, parameters=(), engine=None, **env):
            if options is not None:
                command = sandbox.command("--report", tmp_path / "reports", *options.split())
            games = UnityGames(EnvironmentSettings(**env), engine or EngineSettings(), 7, tmp_path, command=command)
            stack.callback(games.close)
            games.set_parameters(dict(parameters))
            games.start()
            return games

        yield start


@pytest.fixture
def accounts(tmp_path):
    """What the sandbox games that have ended say about their run, in order of seed."""

    def accounts():
        found = [SimpleNamespace(**json.loads(path.read_text())) for path in tmp_path.glob("reports/*.json")]
        return sorted(found, key=lambda account: account.seed)

    return accounts


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
