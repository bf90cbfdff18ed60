import contextlib
import struct
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tf_trainers.errors import GameError
from tf_trainers.stats import Aggregation
from tf_trainers.unity.eras import Era
from tf_trainers.unity.side_channels import ENGINE, Frame, constant_frame, pack_frames, read_stat, unpack_frames

NUMBERED, MODERN = Era.parse("API-13"), Era.parse("1.5.0")
FRAMES = [Frame(ENGINE, b"ab"), Frame(1000, b""), Frame(UUID(int=1), b"c")]


def test_each_era_carries_the_channels_that_it_can_name():
    assert pack_frames(FRAMES, Era.parse("API-12")) == b""
    assert pack_frames(FRAMES, NUMBERED) == struct.pack("<ii2sii", 2, 2, b"ab", 1000, 0)
    assert pack_frames(FRAMES, MODERN).startswith(bytes.fromhex("2c3451e9 7e4f ea11 b238784f4387d1f7 02000000 6162"))
    assert unpack_frames(pack_frames(FRAMES, NUMBERED), NUMBERED) == FRAMES[:2]
    assert unpack_frames(pack_frames(FRAMES, MODERN), MODERN) == FRAMES[::2]


@pytest.mark.parametrize(("kind", "aggregation"), [(1, Aggregation.MOST_RECENT), (99, Aggregation.AVERAGE)])
def test_a_statistic(kind, aggregation):
    assert read_stat(struct.pack("<i3sfi", 3, b"A/B", 2.5, kind)) == ("A/B", 2.5, aggregation)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.lists(st.integers(-9, 13), max_size=8), st.binary(max_size=3), st.sampled_from([NUMBERED, MODERN]))
def test_any_bytes_are_read_whole_or_refused_by_name(numbers, rest, era):
    data = struct.pack(f"<{len(numbers)}i", *numbers) + rest
    with contextlib.suppress(GameError):
        assert pack_frames(unpack_frames(data, era), era) == data
    with contextlib.suppress(GameError):
        assert len(read_stat(data)[0]) <= len(data) - 12


def test_a_name_that_the_game_would_misread_is_refused():
    with pytest.raises(GameError, match=r"ASCII.*'größe'"):
        constant_frame("größe", 1, MODERN)
