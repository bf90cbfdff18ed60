import numpy as np
import pytest

from tf_trainers.graph.tensorflow import tf
from tf_trainers.settings import ScheduleType
from tf_trainers.trainers.optimizer import scheduled
from tf_trainers.trainers.ppo.losses import clipped_policy_loss, value_loss


def test_the_policy_loss_clips_only_in_the_policys_favour_and_skips_padding():
    ratio, advantage = tf.constant([2.0, 2.0, 0.5, 0.5, 9.0]), tf.constant([1.0, -1.0, 1.0, -1.0, -99.0])
    loss = clipped_policy_loss(tf.math.log(ratio)[:, None], advantage, tf.constant([True] * 4 + [False]), 0.2)
    assert float(loss) == pytest.approx(-(1.2 - 2 + 0.5 - 0.8) / 4)


def test_each_part_of_an_action_is_clipped_apart():
    ratio = tf.constant([[1.1, 1.1, 1.1, 2.0]])  # Any two of them together are past the clip.
    loss = clipped_policy_loss(tf.math.log(ratio), tf.constant([2.0]), tf.constant([True]), 0.2)
    assert float(loss) == pytest.approx(-2 * (3 * 1.1 + 1.2))


def test_the_value_loss_is_not_clipped():
    returns = tf.constant([[100.0, 2.0], [np.nan, np.nan]])
    assert float(value_loss(tf.zeros((2, 2)), returns, tf.constant([True, False]))) == (100**2 + 2**2) / 2


@pytest.mark.parametrize(
    ("schedule", "start", "progress", "expected"),
    [("linear", 0.3, 0.5, 0.2), ("linear", 0.3, 7, 0.1), ("linear", 0.05, 0.5, 0.05), ("constant", 0.3, 0.5, 0.3)],
)
def test_a_schedule_never_raises_its_value(schedule, start, progress, expected):
    assert scheduled(ScheduleType(schedule), start, 0.1, progress) == pytest.approx(expected)
