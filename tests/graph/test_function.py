import threading

import numpy as np
import pytest

from tf_trainers.graph.function import Function
from tf_trainers.graph.rowwise import RowwiseFunction
from tf_trainers.graph.session import Session
from tf_trainers.graph.tensorflow import tf


def test_a_function_is_traced_while_another_is_being_linked(monkeypatch):
    session, linking, traced = Session(), threading.Event(), threading.Event()
    link = session.tf_session._Callable

    def slow_link(*arguments):
        linking.set()
        assert traced.wait(30)
        return link(*arguments)

    monkeypatch.setattr(session.tf_session, "_Callable", slow_link)
    double, square = (Function(session, body, compiled=False) for body in (lambda x: [2 * x], lambda x: [x * x]))
    double.prepare(np.zeros(1))
    assert linking.wait(30)
    square.prepare(np.zeros(1))
    traced.set()
    assert [function(np.array([3.0]))[0].item() for function in (double, square)] == [6, 9]


@pytest.mark.parametrize("length", [1, 3])
def test_any_number_of_rows_gives_its_own_result_from_a_few_sizes(length):
    traced = []

    def double(x):
        traced.append(x.shape[0])
        return [2 * x]

    function = RowwiseFunction(Session(), double, compiled=False, length=length)
    for sequences in [5, *range(1, 70), 5000]:
        x = np.arange(sequences * length, dtype=np.float32)
        np.testing.assert_array_equal(function(x)[0], 2 * x)
    assert len(traced) <= 6
    assert all(size % length == 0 for size in traced)


def test_what_fails_to_compile_in_the_background_runs_uncompiled(caplog):
    function = Function(Session(), lambda x: [tf.strings.to_number(tf.strings.as_string(x))])
    for rows in (2, 3):
        function.prepare(np.zeros(rows, np.float32))
    for rows in (1, 2, 3):
        assert function(np.arange(rows, dtype=np.float32))[0].tolist() == list(range(rows))
    assert "XLA cannot compile" in caplog.text


@pytest.mark.parametrize("compiled", [False, True])
def test_empty_arrays_keep_their_places_going_in_and_out(compiled):
    function = Function(Session(), lambda a, none, b: [none, tf.concat([a, none, b], 1), a[:, :0], b], compiled)
    a, b = np.ones((2, 1), np.float32), np.full((2, 2), 2, np.float32)
    for _ in range(2):
        first, joined, third, last = function(a, a[:, :0], b)
        assert (first.shape, third.shape) == ((2, 0), (2, 0))
        assert (joined.tolist(), last.tolist()) == ([[1, 2, 2]] * 2, b.tolist())
