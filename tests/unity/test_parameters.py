import struct
from types import SimpleNamespace

import pytest

from tf_trainers.games import Report
from tf_trainers.settings import ConstantSettings, GaussianSettings, MultiRangeUniformSettings, UniformSettings
from tf_trainers.unity.eras import Era
from tf_trainers.unity.parameters import ParameterFeed
from tf_trainers.unity.side_channels import FLOAT_PROPERTIES, PARAMETERS

UNIFORM = UniformSettings(min_value=1, max_value=2)
KEY = b"\1\0\0\0g"


def feed(protocol="1.5.0", package="2.0.1", sampler=UNIFORM, seed=0, stream=(0, 0)):
    made = ParameterFeed(Era.parse(protocol, package), seed, stream, None)
    made.update({"g": sampler})
    return made


def tick(deciding, ending):
    records = [SimpleNamespace(agent_id=range(count)) if count else None for count in (ending, deciding)]
    return {"behavior": Report(None, *records)}


@pytest.mark.parametrize(
    ("sampler", "tail"),
    [
        (UNIFORM, struct.pack("<iff", 0, 1, 2)),
        (GaussianSettings(mean=3, st_dev=4), struct.pack("<iff", 1, 3, 4)),
        (MultiRangeUniformSettings(intervals=[[1, 2], [5, 6]]), struct.pack("<ii4f", 2, 4, 1, 2, 5, 6)),
    ],
)
def test_a_sampler_is_sent_once_to_a_game_that_can_draw(sampler, tail):
    parameters = feed(sampler=sampler)
    ((channel, payload),) = parameters.take()[1]
    assert (channel, payload[:9], payload[13:]) == (PARAMETERS, KEY + b"\1\0\0\0", tail)
    parameters.update({"g": sampler})
    parameters.observe(tick(1, 1))
    assert parameters.take() == ({}, [])


@pytest.mark.parametrize("package", ["1.0.8", "2.0.1"])
def test_each_game_has_its_own_reproducible_stream(package):
    def first(**changes):
        return feed(package=package, **changes).take()[1][0]

    assert first() == first()
    assert len({first(), first(seed=1), first(stream=(1, 0)), first(stream=(0, 1))}) == 4
    seeded = UniformSettings(seed=5)
    assert first(sampler=seeded, seed=1) == first(sampler=seeded, seed=2) != first(sampler=seeded, stream=(1, 0))


@pytest.mark.parametrize(
    ("protocol", "package", "channel"), [("1.0.0", "1.1.0-preview", PARAMETERS), ("API-13", "", FLOAT_PROPERTIES)]
)
def test_a_game_that_cannot_draw_gets_a_new_value_after_each_ending(protocol, package, channel):
    parameters, frames = feed(protocol, package), []
    for ending in 0, 0, 1, 0, 2:
        parameters.observe(tick(3, ending))
        assert not parameters.wants_reset
        frames += parameters.take()[1]
    values = {struct.unpack("<f", frame.payload[-4:])[0] for frame in frames}
    assert [frame.channel for frame in frames] == [channel] * 3
    assert len(values) == 3
    assert 1 <= min(values) < max(values) <= 2


def test_a_game_without_side_channels_is_reset_for_new_values_but_seldom():
    parameters = feed("API-10", "")
    parameters.take()
    wanted = []
    for _ in range(20):
        parameters.observe(tick(2, 1))
        wanted.append(parameters.wants_reset)
    assert wanted == [False] * 19 + [True]
    assert 1 <= parameters.take()[0]["g"] <= 2
    parameters.update({"g": ConstantSettings(value=9)})
    assert parameters.wants_reset
    assert parameters.take() == ({"g": 9}, [])
