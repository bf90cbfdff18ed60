import numpy as np
import pytest

from tf_trainers.experience.batch import Agents, Batch
from tf_trainers.games import Records
from tf_trainers.trainers.ghost.rating import Rating, Referee


def agents(*rows, game=0):
    """rows: (id, reward, interrupted, group, group reward)."""
    ids, reward, interrupted, group, group_reward = map(np.array, zip(*rows, strict=True))
    return Agents.pool([(game, Records(ids, (), reward, np.zeros((len(ids), 0)), interrupted, group, group_reward))])


@pytest.mark.parametrize(("score", "gain"), [(1, 10 / 11), (0.5, 9 / 22), (0, -1 / 11)])
def test_an_opponent_400_points_ahead_is_ten_times_as_likely_to_win(score, gain):
    learner, opponent = Rating(1200), Rating(1600)
    learner.update(score, [opponent])
    assert (learner.elo - 1200, opponent.elo - 1600) == pytest.approx((gain, -gain))


def test_every_opponent_counts_and_no_points_are_made():
    learner, equal, stronger = Rating(1200), Rating(1200), Rating(1600)
    learner.update(1, [equal, stronger])
    changes = learner.elo - 1200, equal.elo - 1200, stronger.elo - 1600
    assert changes == pytest.approx((1 / 4 + 5 / 11, -1 / 4, -5 / 11))


def test_a_game_against_itself_or_nobody_changes_nothing():
    learner = Rating(1200)
    learner.update(1, [learner])
    learner.update(0, [])
    assert learner.elo == 1200


def test_ratings_far_apart_do_not_overflow():
    assert Rating(0).expected_score(Rating(1e9)) == pytest.approx(0)
    assert Rating(1e9).expected_score(Rating(0)) == 1


def test_the_last_reward_decides_unless_time_ran_out():
    endings = agents((1, 0.1, False, 0, 0), (2, -3, False, 0, 0), (3, 0, False, 0, 0), (4, -0.01, True, 0, 0))
    assert Referee().scores(Batch(endings, None)) == [1, 0, 0.5]


def test_a_group_is_judged_when_its_last_member_ends():
    referee = Referee()
    group = [(agent, 0, False, 7, 0) for agent in (1, 2, 3)]
    for game in range(2):  # The other game's group has the same number, and plays on.
        referee.scores(Batch(None, agents(*group, game=game)))
    assert referee.scores(Batch(agents((1, -1, False, 7, 0)), agents(*group[1:]))) == []
    assert referee.scores(Batch(agents((2, -0.1, False, 7, 1), (3, 0, False, 7, 1)), agents(*group))) == [1, 1]


def test_a_restart_leaves_no_member_to_wait_for():
    referee = Referee()
    referee.scores(Batch(None, agents((1, 0, False, 7, 0))))
    referee.forget(0)
    referee.scores(Batch(None, agents((2, 0, False, 7, 0))))
    assert referee.scores(Batch(agents((2, 0, False, 7, -1)), None)) == [0]
