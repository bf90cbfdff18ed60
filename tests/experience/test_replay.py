import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.segments import make_segments
from tf_trainers.errors import ConfigError
from tf_trainers.experience.replay import Experience, ReplayBuffer
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec

SPEC = BehaviorSpec((SensorSpec((1,)),), ActionSpec(1))
CAMERA = BehaviorSpec((SensorSpec((84, 84, 3), is_bytes=True),), ActionSpec(1))


def numbered(lengths, first):
    """Each row's observation and critic memory are its number."""
    steps = make_segments(SPEC, lengths)
    steps.obs[0][:, 0] = first + np.arange(steps.rows)
    return Experience(steps, steps.obs[0].copy())


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.integers(1, 5),
    st.integers(5, 30),
    st.lists(st.lists(st.integers(0, 12), min_size=1, max_size=8), min_size=1, max_size=12),
)
def test_samples_are_whole_sequences_of_the_newest_steps(length, capacity, deliveries):
    buffer = ReplayBuffer(numbered([1], 0), capacity, length, time_horizon=12)
    rng, sequences, row = np.random.default_rng(0), [], 0
    for lengths in deliveries:
        buffer.add(numbered(lengths, row))
        for size in lengths:
            sequences += [tuple(range(row + n, row + min(n + length, size))) for n in range(0, size, length)]
            row += size + 1
        if not sequences:
            continue
        assert 0 < buffer.held < capacity + length
        newest, left = set(), buffer.held
        while left > 0:
            newest.add(sequence := sequences[-1 - len(newest)])
            left -= len(sequence)
        assert left == 0

        rows = buffer.sample(150, 4 * length, rng).reshape(-1, length)
        steps = buffer.ring.steps
        number, acted = steps.obs[0][rows, 0], steps.acted[rows]
        assert {tuple(numbers[real]) for numbers, real in zip(number, acted, strict=True)} == newest
        assert (np.diff(acted.astype(int)) <= 0).all()  # Padding comes last.
        assert (steps.next_obs(rows)[0][..., 0] == number + acted).all()
        assert (buffer.ring.critic_memory[rows, 0] == number).all()
        contents = np.concatenate([part.steps.obs[0][part.steps.acted, 0] for part in buffer.contents()])
        assert contents.tolist() == sorted(n for sequence in newest for n in sequence)


@pytest.mark.parametrize("episode_length", [1, 3, 64])
def test_closing_rows_do_not_count_against_the_capacity(episode_length):
    buffer = ReplayBuffer(numbered([1], 0), 1000, 1, time_horizon=64)
    for _ in range(30):
        buffer.add(numbered([episode_length] * (192 // episode_length), 0))
        assert buffer.held == min(buffer.added, 1000)


def test_a_frame_takes_a_byte_per_value_once():
    buffer = ReplayBuffer(Experience.zeros(CAMERA, 0), 50_000, 1, time_horizon=64)
    assert buffer.nbytes == pytest.approx(50_000 * 84 * 84 * 3, rel=0.02)


def test_a_buffer_larger_than_memory_is_refused():
    with pytest.raises(ConfigError, match=r"needs 21,5\d\d\.\d GB.*Lower buffer_size"):
        ReplayBuffer(Experience.zeros(CAMERA, 0), 10**9, 1, time_horizon=64)
