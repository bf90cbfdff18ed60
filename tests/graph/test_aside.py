"""Steps that run beside the caller give the same result whenever they run, and nobody can miss it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from tf_trainers.graph.aside import StepsAside
from tf_trainers.graph.descent import Descent
from tf_trainers.graph.session import Session
from tf_trainers.graph.tensorflow import tf, v1

BATCHES = np.zeros((3, 1), int)


class Slope:
    """Each step lowers `weight` by `slope`, once `go` is set."""

    def __init__(self, session, compiled, as_ones=tf.identity):
        self.session, self.go, self.failure = session, threading.Event(), None
        self.begun = threading.Event()
        with session.building():
            self.weight = session.add_variable("weight", np.array(10, np.float32))
            slope = session.add_variable("slope", np.array(1, np.float32), trainable=False)
            descent = Descent(v1.train.GradientDescentOptimizer(1.0), [self.weight])

        def step(ones):
            descent.minimize(loss := self.weight * slope * as_ones(ones)[0])
            return {"loss": loss}

        self.aside = StepsAside(session, step, descent.state_names(), compiled)

    def gather(self, rows):
        if threading.current_thread() is not threading.main_thread():
            self.begun.set()
            assert self.go.wait(60)
            if self.failure:
                raise self.failure
        return np.ones(len(rows), np.float32)

    def start(self, awaited=False):
        with self.aside.beside(self.gather, BATCHES, awaited):
            self.session.write({"slope": 2})


@pytest.fixture
def slope():
    with closing(Session()) as session:
        yield Slope(session, compiled=False)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("awaited", [False, True])
def test_the_steps_see_the_variables_as_they_were_and_give_back_only_their_own(compiled, awaited):
    with closing(Session()) as session:
        slope = Slope(session, compiled)
        slope.start(awaited)
        assert session.read(["slope"]) == {"slope": 2}  # It does not wait for the steps.
        slope.go.set()
        assert slope.aside.finish() == {"loss": (10 + 9 + 8) / 3}
        assert slope.aside.finish() == {}
        assert session.read() == {"weight": 7, "slope": 2}
        slope.start(awaited)
        assert session.read() == {"weight": 1, "slope": 2}


@pytest.mark.parametrize("by_script", [False, True])
def test_a_reader_waits_for_the_steps_whose_statistics_are_kept(slope, by_script):
    slope.start()
    threading.Timer(0.05, slope.go.set).start()
    weight = slope.session.tf_session.run(slope.weight) if by_script else slope.session.read(["weight"])["weight"]
    assert weight == 7
    assert slope.aside.finish() == {"loss": 9}


def test_steps_that_kept_the_caller_waiting_start_during_its_own_the_next_time(slope):
    with slope.aside.beside(slope.gather, BATCHES, wait=False):
        assert not slope.begun.wait(0.05)
    threading.Timer(0.2, slope.go.set).start()
    slope.aside.finish()
    slope.begun.clear()
    with slope.aside.beside(slope.gather, BATCHES, wait=False):
        assert slope.begun.wait(60)
    assert slope.aside.finish() == {"loss": 6}


def test_a_reader_in_the_midst_of_the_callers_steps_has_them_start(slope):
    slope.go.set()
    with ThreadPoolExecutor(1) as reader, slope.aside.beside(slope.gather, BATCHES, wait=False):
        assert reader.submit(slope.session.read, ["weight"]).result(60) == {"weight": 7}


def test_what_is_written_meanwhile_stands(slope):
    slope.start()
    threading.Timer(0.05, slope.go.set).start()
    slope.session.write({"weight": 100})
    slope.aside.finish()
    assert slope.session.read(["weight"]) == {"weight": 100}


def test_a_failure_is_raised_by_finish_and_does_not_stand_in_the_way_of_saving(slope):
    slope.failure = MemoryError()
    slope.go.set()
    slope.start()
    assert slope.session.read(["weight"]) == {"weight": 10}
    with pytest.raises(MemoryError):
        slope.aside.finish()


def test_steps_that_xla_cannot_compile_are_traced_again_while_they_run():
    with closing(Session()) as session:
        slope = Slope(session, compiled=True, as_ones=lambda ones: tf.strings.to_number(tf.strings.as_string(ones)))
        slope.go.set()
        slope.start()
        assert slope.aside.finish() == {"loss": 9}


def test_no_steps_start_once_the_run_is_asked_to_stop(slope):
    slope.session.should_stop = lambda: True
    slope.start()
    assert slope.aside.finish() == {}
    assert slope.session.read(["weight"]) == {"weight": 10}
