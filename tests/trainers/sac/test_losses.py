import math

import numpy as np
import pytest

from tf_trainers.graph.tensorflow import tf
from tf_trainers.policy.distribution import ActionDistribution, mask_logits
from tf_trainers.specs import ActionSpec
from tf_trainers.trainers.sac import losses


def floats(values):
    return tf.constant(values, tf.float32)


def close(tensor, expected):
    np.testing.assert_allclose(tensor.numpy(), expected, rtol=1e-5, atol=1e-6)


def test_continuous_entropy_is_summed_over_actions_and_corrected_for_tanh():
    mean, log_std, noise = np.array([[0.3, -1.0], [-0.5, 0.2], [1.0, -0.4]])
    draw = mean + np.exp(log_std) * noise
    density = np.exp(-(noise**2) / 2) / (np.exp(log_std) * math.sqrt(2 * math.pi)) / (1 - np.tanh(draw) ** 2)
    distribution = ActionDistribution(floats([mean]), floats([log_std]), [])
    close(losses.entropies(distribution, floats([noise])), [[-np.log(density).sum()]])


def test_entropy_stays_finite_where_tanh_saturates():
    distribution = ActionDistribution(floats([[80.0]]), floats([[0.0]]), [])
    close(losses.entropies(distribution, floats([[0.0]])), [[0.5 * math.log(2 * math.pi) + math.log(4) - 160]])


def test_forbidden_choices_add_no_entropy():
    logits = [mask_logits(floats([[1, 1, 9]]), floats([[1, 1, 0]])), floats([[0, 0, 0]])]
    nothing = tf.zeros((1, 0))
    close(losses.entropies(ActionDistribution(nothing, nothing, logits), nothing), [[math.log(2), math.log(3)]])


def test_targets_are_minus_the_action_count_and_a_share_of_what_a_branch_can_reach():
    allowed = tf.constant([[True, True, True], [False, True, False]])
    close(losses.target_entropies(ActionSpec(20, (3,)), allowed), [[-20, 0.2 * math.log(3)], [-20, 0]])


def test_branches_are_averaged_beside_the_continuous_part():
    close(losses.entropy_bonus(floats([[1, 2, 4]]), floats([10, 1, 0.5]), ActionSpec(3, (2, 2))), [10 + (2 + 2) / 2])
    close(losses.expected_q(floats([[[4, 8, 1, 2]]]), [floats([[0.25, 0.75]]), floats([[1, 0]])]), [[(7 + 1) / 2]])


def test_each_state_gets_the_smaller_q_and_its_own_bonus():
    close(losses.soft_value(floats([[1], [5]]), floats([[2], [3]]), floats([10, 20])), [[11], [23]])


def test_only_signals_that_stop_at_done_lose_their_future():
    rewards, next_value, done = floats([[1, 2], [1, 2]]), floats([[10, 10], [10, 10]]), tf.constant([False, True])
    close(losses.q_target(rewards, next_value, done, [0.9, 0.5], [True, False]), [[10, 7], [1, 7]])


def test_padding_has_no_say():
    valid = tf.constant([True, True, False])
    close(losses.regression_loss(floats([[1], [2], [99]]), floats([[2], [5], [0]]), valid), (1 + 9) / 4)
    close(losses.coefficient_loss(floats([2]), floats([[1], [2], [99]]), floats([[-1]] * 3), valid), 2 * (2 + 3) / 2)


def test_shapes_that_would_broadcast_are_refused():
    with pytest.raises(ValueError):
        losses.regression_loss(floats([[1], [2]]), floats([1, 2]), tf.constant([True, True]))
