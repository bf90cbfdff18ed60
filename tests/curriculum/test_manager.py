import json
import logging

import numpy as np
import pytest

from tf_trainers.curriculum import Change, EnvironmentParameterManager
from tf_trainers.settings import (
    CompletionCriteriaSettings,
    ConstantSettings,
    EnvironmentParameterSettings,
    Lesson,
    MeasureType,
)


def curriculum(*thresholds, first_lesson=0, **criteria):
    criteria = {"behavior": "B", "signal_smoothing": False} | criteria
    lessons = [
        Lesson(ConstantSettings(value=10.0 * i), f"L{i}", CompletionCriteriaSettings(threshold=threshold, **criteria))
        for i, threshold in enumerate([*thresholds, 0])
    ]
    return EnvironmentParameterSettings(lessons, first_lesson)


def observe(manager, *rewards, progress=0.0, elo=None, behavior="B"):
    return manager.observe(behavior, np.array(rewards, np.float32), progress, elo)


def lessons_after_each(manager, rewards):
    numbers = []
    for reward in rewards:
        observe(manager, reward)
        numbers.append(manager.lessons()["x"])
    return numbers


def test_no_parameters():
    manager = EnvironmentParameterManager(None)
    assert (manager.samplers(), manager.lessons(), bool(observe(manager, 1))) == ({}, {}, False)


def test_a_lesson_changes_strictly_above_its_threshold_and_the_last_stays(caplog):
    caplog.set_level(logging.INFO, "tf_trainers")
    manager = EnvironmentParameterManager({"x": curriculum(1, require_reset=True)})
    assert not observe(manager, 1)
    assert not observe(manager, 9, behavior="Other")
    assert observe(manager, 2) == Change(lesson_changed=True, must_reset=True)
    assert not observe(manager, 9)
    assert manager.samplers()["x"].value == 10
    assert caplog.messages == ["Parameter 'x' is in lesson 'L1' and has value 'Float: value=10.0'."]


def test_each_lesson_needs_its_own_full_window():
    manager = EnvironmentParameterManager({"x": curriculum(1, 1, min_lesson_length=2)})
    assert lessons_after_each(manager, [2, 0, 3, 9, 9]) == [0, 0, 1, 1, 2]


def test_parameters_keep_separate_windows():
    manager = EnvironmentParameterManager({"x": curriculum(1, 99), "y": curriculum(0.5, min_lesson_length=3)})
    observe(manager, 0)
    assert observe(manager, 2) == Change(lesson_changed=True, must_reset=False)
    observe(manager, 0)
    assert manager.lessons() == {"x": 1, "y": 1}


def test_smoothing_starts_from_the_first_measurement_and_moves_only_with_episodes():
    manager = EnvironmentParameterManager({"x": curriculum(-8, signal_smoothing=True)})
    assert not observe(manager, -10)
    assert not observe(manager, -7.5)  # -8.125
    assert not any(observe(manager) for _ in range(5))
    assert observe(manager, -7.5)  # -7.66


def test_smoothing_does_not_carry_an_easy_lesson_into_a_hard_one():
    manager = EnvironmentParameterManager({"x": curriculum(1, 1, signal_smoothing=True)})
    assert lessons_after_each(manager, [100, 0]) == [1, 1]


def test_progress_waits_for_its_episodes():
    manager = EnvironmentParameterManager(
        {"x": curriculum(0.1, 0.5, measure=MeasureType.PROGRESS, min_lesson_length=1)}
    )
    assert not observe(manager, progress=0.2)
    assert observe(manager, -5, progress=0.2)
    assert not observe(manager, -5, progress=0.5)
    assert observe(manager, progress=0.51)


def test_elo_needs_a_rating(caplog):
    manager = EnvironmentParameterManager({"x": curriculum(1300, measure=MeasureType.ELO)})
    assert [bool(observe(manager, elo=elo)) for elo in (None, None, 1300, 1301)] == [False, False, False, True]
    assert caplog.text.count("self_play") == 1


def test_a_criterion_that_names_no_behavior_listens_to_all(caplog):
    manager = EnvironmentParameterManager({"x": curriculum(1, behavior="")})
    manager.check_behaviors(["B"])
    assert observe(manager, 2)
    assert "waits" not in caplog.text


def test_an_unknown_behavior_is_named_once(caplog):
    manager = EnvironmentParameterManager({"x": curriculum(1, behavior="Walkr"), "y": curriculum(1), "z": curriculum()})
    manager.check_behaviors(["Walker", "B"])
    manager.check_behaviors(["Walker", "B"])
    (message,) = caplog.messages
    assert all(part in message for part in ("'x'", "'Walkr'", "B, Walker"))


def test_a_resumed_run_changes_lessons_where_an_unbroken_one_does():
    settings = {"x": curriculum(0.3, 0.5, 0.6, 0.7, min_lesson_length=4, signal_smoothing=True)}
    rewards = np.random.default_rng(0).normal(np.linspace(0, 1, 60), 0.3)
    expected = lessons_after_each(EnvironmentParameterManager(settings), rewards)
    assert expected[-1] == 4
    for stop in range(len(rewards)):
        before, after = EnvironmentParameterManager(settings), EnvironmentParameterManager(settings)
        lessons_after_each(before, rewards[:stop])
        after.restore(json.loads(json.dumps(before.state())))
        assert lessons_after_each(after, rewards[stop:]) == expected[stop:]


@pytest.mark.parametrize(
    ("saved", "lesson", "warning"),
    [
        ({"x": 2}, 2, None),
        ({"x": {"lesson_num": 2}, "metadata": {}}, 2, None),
        ({"B": {"lesson_num": 2}}, 2, None),
        ({"x": 0}, 1, None),
        ({}, 1, None),
        ({"x": 7}, 3, "now ends at lesson 3"),
        ({"x": {"lesson_num": "two"}}, 1, "damaged"),
    ],
)
def test_restoring_old_lesson_numbers(caplog, saved, lesson, warning):
    manager = EnvironmentParameterManager({"x": curriculum(1, 2, 3, first_lesson=1)})
    manager.restore(saved)
    assert manager.lessons() == {"x": lesson}
    assert warning in caplog.text if warning else not caplog.text
