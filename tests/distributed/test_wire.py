import numpy as np
import pytest

from tf_trainers.distributed import wire
from tf_trainers.distributed.messages import Dispatch, Goodbye, Play, Sighting, Welcome
from tf_trainers.errors import ClusterError
from tf_trainers.experience.steps import Steps, map_columns
from tf_trainers.settings import MultiRangeUniformSettings
from tf_trainers.specs import ActionSpec, BehaviorId, BehaviorSpec, GameInfo, SensorSpec
from tf_trainers.stats import Aggregation

SPEC = BehaviorSpec((SensorSpec((3, 5, 1), "eye", is_bytes=True), SensorSpec((0,))), ActionSpec(1, (2, 3)))


def through(message):
    return wire.decode(bytearray(wire.encode(message)))


@pytest.mark.parametrize(
    "message",
    [
        Welcome(3, {"size": MultiRangeUniformSettings(7, [[0.1, 0.2]])}),
        Dispatch([Sighting(BehaviorId("array", -1), SPEC, GameInfo("API-9", (0, 9, 0)), 2)], {}, []),
        Dispatch([], {}, [("Ünï/\udc80", float("inf"), Aggregation.SUM)]),
    ],
)
def test_a_message_comes_back_equal_and_of_the_same_types(message):
    assert repr(through(message)) == repr(message)


@pytest.mark.parametrize("rows", [0, 3])
def test_arrays_of_every_kind_come_back_aligned_and_writable(rows):
    rng = np.random.default_rng(0)
    steps = Steps.zeros(SPEC, 2 * rows, mates=2)
    steps = map_columns(lambda column: rng.integers(0, 3, column.shape).astype(column.dtype)[::2], steps)

    def check(sent, received):
        np.testing.assert_array_equal(received, sent, strict=True)
        assert received.flags.aligned and received.flags.writeable

    map_columns(check, steps, through(Play(steps, 0, 0, None)).steps)
    check(np.array(1.5, np.float32), through(np.array(1.5, np.float32)))


def test_nothing_but_the_listed_types_and_plain_arrays_is_built():
    class Stranger:
        pass

    objects = wire.encode(np.zeros(2, np.int64)).replace(b'"<i8"', b'"|O8"')
    for data in (wire.encode(Stranger()), objects, wire.encode(np.zeros(9))[:-20], b""):
        with pytest.raises(ClusterError, match="cannot be read"):
            wire.decode(data)


def test_another_version_is_named(monkeypatch):
    data = wire.encode(Goodbye())
    monkeypatch.setattr(wire, "__version__", "99")
    with pytest.raises(ClusterError, match="this is 99"):
        wire.decode(data)
