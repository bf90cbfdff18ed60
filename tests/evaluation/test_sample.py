from pathlib import Path

import numpy as np
import pytest

from tf_trainers.evaluation.sample import EpisodeSample
from tf_trainers.experience.batch import Agents, Batch
from tf_trainers.games import Records
from tf_trainers.specs import BehaviorId


def agents(rewards, game=0):
    if not rewards:
        return None
    reward = np.array([*rewards.values()], np.float32)
    return Agents.pool([(game, Records(np.array([*rewards], np.int32), (), reward, reward, reward, reward, -reward))])


def score_of(sample):
    return sample.score(BehaviorId("A"), Path())


def test_totals_and_statistics_are_those_worked_by_hand():
    sample = EpisodeSample(2)
    sample.add(Batch(agents({5: 9}), agents({1: 9, 2: 9, 3: 9})))  # No action earned these.
    sample.add(Batch(agents({1: 1, 3: 9}), agents({1: 9, 2: 1})))
    sample.add(Batch(agents({1: 9}), None))
    assert not sample.is_complete
    sample.add(Batch(agents({2: 2}), None))
    assert sample.is_complete
    assert score_of(sample)[2:] == ([1, 3], [-1, -3], [1, 2])
    assert list(score_of(sample).statistics().values()) == pytest.approx([2, 1, 2**0.5, 1, 3, -2, 1.5])


def test_short_episodes_are_not_favoured():
    """Half of all episodes last 1 step, and half 30. Of the first to end, all would be short."""
    rng, sample = np.random.default_rng(0), EpisodeSample(400)
    left = rng.choice([1, 30], 300)
    sample.add(Batch(None, agents(dict.fromkeys(range(300), 0))))
    while not sample.is_complete:
        left -= 1
        ended = np.flatnonzero(left == 0)
        left[ended] = rng.choice([1, 30], len(ended))
        sample.add(Batch(agents(dict.fromkeys(ended, 1)), agents(dict.fromkeys(range(300), 1))))
    assert len(score_of(sample).lengths) == 400
    assert score_of(sample).statistics()["mean_length"] == pytest.approx(15.5, abs=2)


def test_a_restarted_game_gives_up_only_its_own_places():
    sample = EpisodeSample(2)
    for game in (0, 1):
        sample.add(Batch(None, agents({1: 0}, game)))
        sample.add(Batch(None, agents({1: 5}, game)))
    sample.abandon(1)
    sample.add(Batch(None, agents({1: 0}, 1)))
    for game in (0, 1):
        sample.add(Batch(agents({1: 1}, game), None))
    assert score_of(sample).rewards == [6, 1]


def test_no_episodes_give_no_statistics():
    assert set(score_of(EpisodeSample(1)).statistics().values()) == {None}
