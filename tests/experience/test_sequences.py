import numpy as np

from tf_trainers.experience.sequences import Sequences, minibatches
from tf_trainers.experience.steps import Steps
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec


def segments(*lengths):
    acted = np.concatenate([[True] * length + [False] for length in lengths]).astype(bool)
    steps = Steps.zeros(BehaviorSpec((SensorSpec((1,)),), ActionSpec(1)), len(acted))
    return steps._replace(acted=acted, obs=(np.arange(len(acted)),))


def test_short_sequences_are_padded_at_the_end_and_never_cross_a_segment():
    rows = Sequences.cut(segments(4, 0, 2, 3), 3).rows(3)
    assert rows.tolist() == [[0, 1, 2], [3, 4, 4], [6, 7, 8], [9, 10, 11]]


def test_the_next_observation_stops_at_the_closing_row():
    assert segments(2, 1).next_obs(np.arange(5))[0].tolist() == [1, 2, 2, 4, 4]


def test_each_epoch_shuffles_whole_sequences_and_uses_each_at_most_once():
    sequences = np.arange(22).reshape(11, 2)
    batches = minibatches(sequences, batch_size=7, epochs=2, rng=np.random.default_rng(0))
    assert batches.shape == (6, 6)
    assert (batches[:, 1::2] == batches[:, ::2] + 1).all()
    assert [len(np.unique(epoch)) for epoch in np.split(batches, 2)] == [18, 18]
    assert not np.array_equal(*np.split(batches, 2))
