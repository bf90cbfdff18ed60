import threading
import time
from concurrent.futures import wait

import numpy as np
import pytest

from tf_trainers.graph.descent import Descent, GradientSteps
from tf_trainers.graph.function import Function
from tf_trainers.graph.session import Session
from tf_trainers.graph.tensorflow import tf, v1


def test_importing_leaves_tensorflow_2_behaviour_on():
    assert tf.executing_eagerly()


def test_a_session_for_the_cpu_hides_the_gpus():
    assert Session().tf_session._config.device_count == {"GPU": 0}


@pytest.mark.parametrize("compiled", [True, False])
def test_a_watcher_gets_what_was_written_in_any_way_and_nothing_else(compiled):
    session = Session()
    with session.building():
        trained, only_read, _ = (session.add_variable(name, np.float32(1)) for name in ("trained", "read", "other"))
        descent = Descent(v1.train.GradientDescentOptimizer(1.0), [trained])
        own_operation = only_read.assign(7)
    changes = session.watch(["trained", "read"])

    def step(batch):
        descent.minimize(loss := trained * only_read * batch[0])
        return {"loss": loss}

    Function(session, lambda x: [x * trained], compiled=compiled)(np.ones(1, np.float32))
    session.write({"other": 2})
    assert changes.take() == {}
    session.write({"read": 3})
    assert changes.take() == {"read": 3}
    GradientSteps(session, step, compiled=compiled)(lambda rows: np.ones(len(rows), np.float32), np.zeros((2, 1), int))
    assert (changes.take(), changes.take()) == ({"trained": -5}, {})
    session.tf_session.run(own_operation)
    assert changes.take()["read"] == 7


def test_calls_work_without_tensorflows_private_interface(monkeypatch):
    from tensorflow.python.client.session import BaseSession

    monkeypatch.delattr(BaseSession, "_Callable")
    session = Session()
    with session.building():
        weight = session.add_variable("w", np.array([1.0, 2.0]))
    session.write({"w": [3.0, 4.0]})
    assert Function(session, lambda x: [x * weight])(np.array([2.0, 1.0]))[0].tolist() == [6, 4]


@pytest.mark.parametrize("compiled", [True, False])
def test_a_snapshot_keeps_its_values_whatever_changes_the_variables(compiled):
    session = Session()
    with session.building():
        ones = np.ones(1000, np.float32)
        trained, written, added = (session.add_variable(name, ones) for name in ("trained", "written", "added"))
        old_kind = v1.Variable(ones, name="old_kind", use_resource=False)
        descent = Descent(v1.train.AdamOptimizer(1.0), [trained])
        own_operations = [added.assign_add(ones), old_kind.assign_add(ones)]

    def step(batch):
        descent.minimize(loss := tf.reduce_sum(trained * written) * batch[0])
        return {"loss": loss}

    steps = GradientSteps(session, step, compiled)
    for turn in range(2):
        snapshot, copies = session.snapshot(), session.read()
        steps(lambda rows: np.ones(len(rows), np.float32), np.zeros((2, 1), int))
        session.write({"written": ones * (turn + 2)})
        session.tf_session.run(own_operations)
        for name, now in session.read().items():
            assert np.array_equal(snapshot[name], copies[name]) and not np.array_equal(now, copies[name]), name
    with pytest.raises(ValueError, match="read-only"):
        snapshot["trained"][0] = 0


def test_a_read_waits_for_a_variable_that_another_thread_is_making():
    session = Session()
    with session.building():
        session.add_variable("late", np.float32(3))
        reading = session.background.submit(session.read)
        wait([reading], timeout=0.2)
    assert reading.result() == {"late": 3}


def test_values_that_were_read_or_written_share_no_memory_with_a_variable():
    session = Session()
    with session.building():
        weight = session.add_variable("w", np.zeros(1024, np.float32))
    given = np.ones(1024, np.float32)
    session.write({"w": given})
    read = session.read()["w"]
    Function(session, lambda x: [weight.assign_add(x)])(given)
    assert (given[0], read[0], session.read()["w"][0]) == (1, 1, 2)


def test_work_side_by_side_overlaps_and_is_over_before_its_failure_is_raised():
    both_started, finished = threading.Barrier(2, timeout=30), []

    def work(fails):
        both_started.wait()
        if fails:
            raise MemoryError
        time.sleep(0.05)
        finished.append(True)

    with pytest.raises(MemoryError):
        Session().side_by_side(work, [True, False])
    assert finished == [True]


def test_building_adopts_a_scripts_variables_and_keeps_the_values_that_it_has_set():
    session = Session()
    with session.graph.as_default():
        already_set, _ = tf.Variable(0.0, name="set"), tf.Variable(2.0, name="unset")
        session.tf_session.run(already_set.assign(7.0))
    with session.building():
        pass
    assert session.read() == {"set": 7, "unset": 2}
