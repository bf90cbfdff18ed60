import contextlib

import pytest

from mlagents_envs.exception import UnityEnvironmentException
from tf_trainers import sandbox
from tf_trainers.unity import ports


@pytest.fixture
def port():
    return ports.free_port(ports.hosts_for("localhost"))


@pytest.fixture
def build(tmp_path):
    return lambda options="": str(sandbox.build(tmp_path / "Game", "--report", tmp_path / "reports", *options.split()))


@pytest.fixture
def launch(build, port):
    """launch(UnityEnvironment, "--game pick", seed=1) opens a sandbox game, which is closed after the test."""
    opened = []

    def launch(kind, options="", **arguments):
        opened.append(kind(build(options), **{"base_port": port} | arguments))
        return opened[-1]

    yield launch
    for env in opened:
        with contextlib.suppress(UnityEnvironmentException):
            env.close()
