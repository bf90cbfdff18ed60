import numpy as np
import pytest

from tf_trainers.experience.returns import advantages, discounted_sums


def two_steps(done):
    reward, value = np.array([1.0, 2.0, 0.0]), np.array([0.5, 1.0, 10.0])
    return advantages(reward, value, np.array([False, done, False]), np.array([True, True, False]), 0.5, 0.5)


def test_a_true_ending_has_no_future():
    # The errors are 1 + 0.5 - 0.5 and 2 - 1.
    assert two_steps(done=True).tolist() == [1 + 0.25 * 1, 1, 0]


def test_a_time_limit_bootstraps_from_the_last_observation():
    # The second error is now 2 + 5 - 1.
    assert two_steps(done=False).tolist() == [1 + 0.25 * 6, 6, 0]


@pytest.mark.parametrize("rows", [1, 2, 7, 64, 1001])
def test_discounted_sums_equal_a_backward_loop(rows):
    rng = np.random.default_rng(rows)
    terms, decay = rng.normal(size=rows), np.where(rng.random(rows) < 0.01, 0, 0.99)
    expected, later = np.zeros(rows), 0
    for row in reversed(range(rows)):
        expected[row] = later = terms[row] + decay[row] * later
    np.testing.assert_allclose(discounted_sums(terms, decay), expected, atol=1e-5)
