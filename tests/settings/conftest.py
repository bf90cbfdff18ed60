from textwrap import dedent

import pytest

from tf_trainers.settings import load_options, settings_for
from tf_trainers.specs import ActionSpec, GameInfo


@pytest.fixture
def write(tmp_path):
    def write(content, name="config.yaml"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
        return path

    return write


@pytest.fixture
def load(write):
    return lambda content, **overrides: load_options(write(content), overrides)


@pytest.fixture
def connect():
    def connect(options, name="Ball", protocol="1.0.0", agents=12, continuous=True):
        actions = ActionSpec(continuous=2) if continuous else ActionSpec(branches=(3,))
        return settings_for(options, name, GameInfo(protocol, (0, 0, 0)), actions, agents)

    return connect
