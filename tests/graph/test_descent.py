import numpy as np
import pytest

from tf_trainers.graph.descent import Descent, GradientSteps, masked_mean
from tf_trainers.graph.session import Session
from tf_trainers.graph.tensorflow import tf, v1


@pytest.mark.parametrize("compiled", [True, False])
def test_gradient_steps_equal_a_slow_loop(compiled, caplog):
    session = Session()
    with session.building():
        weight = session.add_variable("w", np.array(0, np.float32))
        descent = Descent(v1.train.GradientDescentOptimizer(0.1), [weight])

    def step(batch):
        loss = masked_mean(tf.square(weight - batch[0]), batch[1])
        descent.minimize(loss)
        return {"loss": loss}

    rng = np.random.default_rng(0)
    targets, valid = rng.normal(3, 1, 50).astype(np.float32), np.arange(50) % 5 > 0
    batches = np.stack([rng.permutation(50)[:12] for _ in range(41)])
    stats = GradientSteps(session, step, compiled=compiled)(lambda rows: (targets[rows], valid[rows]), batches)

    expected, losses = 0.0, []
    for rows in batches:
        error = expected - targets[rows][valid[rows]]
        losses.append(np.mean(error**2))
        expected -= 0.1 * 2 * error.mean()
    assert session.read()["w"] == pytest.approx(expected, rel=1e-5)
    assert stats == pytest.approx({"loss": np.mean(losses)}, rel=1e-5)
    assert not caplog.records


@pytest.mark.parametrize("compiled", [True, False])
def test_rehearsing_gradient_steps_changes_nothing_and_is_not_traced_again(compiled):
    session, traces = Session(), []
    with session.building():
        weight = session.add_variable("w", np.float32(1))
        descent = Descent(v1.train.GradientDescentOptimizer(1.0), [weight])

    def step(batch):
        traces.append(batch)
        descent.minimize(loss := weight * batch[0])
        return {"loss": loss}

    steps = GradientSteps(session, step, compiled=compiled)
    assert steps(lambda rows: np.ones(len(rows), np.float32), np.zeros((0, 1), int)) == {}
    session.write({"w": 10})  # While the compiler may still be at work.
    assert steps(lambda rows: np.ones(len(rows), np.float32), np.zeros((2, 1), int)) == {"loss": 9.5}
    assert (session.read()["w"], len(traces)) == (8, 1)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("aside", [False, True])
def test_gradient_steps_round_denormal_numbers_to_zero(compiled, aside):
    session = Session()
    with session.building():
        moment = session.add_variable("moment", np.float32(1e-30))

    def decay(factors):
        return {"moment": moment.assign(moment * factors[0])}

    steps = GradientSteps(session, decay, compiled, session.copies(threads=1) if aside else None)
    assert steps(lambda rows: np.full(len(rows), 1e-10, np.float32), np.zeros((1, 1), int)) == {"moment": 0}
