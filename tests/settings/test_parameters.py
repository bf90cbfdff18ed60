import numpy as np
import pytest

from tf_trainers.errors import ConfigError
from tf_trainers.settings import (
    CompletionCriteriaSettings,
    ConstantSettings,
    GaussianSettings,
    MultiRangeUniformSettings,
    RunOptions,
    UniformSettings,
)

OLD = '{"measure": "progress", "thresholds": [0.5, 1.5], "min_lesson_length": 3, "parameters": {"size": [1, 2, 3]}}'


@pytest.mark.parametrize(
    ("sampler", "mean", "deviation"),
    [
        (UniformSettings(min_value=2, max_value=8), 5, 3**0.5),
        (GaussianSettings(mean=-1, st_dev=2), -1, 2),
        (MultiRangeUniformSettings(intervals=[[0, 1], [5, 8]]), 5, 2.71),  # A quarter near 0.5, the rest near 6.5.
        (MultiRangeUniformSettings(intervals=[[1, 1], [3, 3]]), 2, 1),
    ],
)
def test_samplers_draw_from_their_distribution(sampler, mean, deviation):
    rng = np.random.default_rng(0)
    draws = [sampler.draw(rng) for _ in range(2000)]
    assert (np.mean(draws), np.std(draws)) == pytest.approx((mean, deviation), abs=0.15)


def test_numbers_samplers_and_the_original_converters_lessons(load):
    options = load("""
        environment_parameters:
          gravity: 1e1
          mass: {sampler_type: multirange_uniform, sampler_parameters: {intervals: [[1, 2]]}}
          wall:
            curriculum:
            - Lesson0: {name: low, value: 1, completion_criteria: {behavior: Ball, measure: ELO, threshold: 1300}}
            - name: high
              value: {sampler_type: Uniform, sampler_parameters: {max_value: 4}}
    """)
    gravity, mass, wall = (parameter.curriculum for parameter in options.environment_parameters.values())
    assert (gravity[0].name, gravity[0].value) == ("gravity", ConstantSettings(value=10))
    assert mass[0].value == MultiRangeUniformSettings(intervals=[[1, 2]])
    assert wall[0].completion_criteria == CompletionCriteriaSettings("Ball", "elo", threshold=1300)
    assert wall[1].value == UniformSettings(max_value=4)
    assert RunOptions.from_dict(options.as_dict()) == options


@pytest.mark.parametrize(
    ("parameter", "message"),
    [
        ("{sampler_type: uniform}", "both sampler_type and sampler_parameters"),
        ("{sampler_type: normal, sampler_parameters: {}}", "one of constant, uniform, gaussian"),
        ("{sampler_type: uniform, sampler_parameters: {min_value: 2}}", "more than max_value"),
        ("{sampler_type: multirangeuniform, sampler_parameters: {intervals: [[2, 1]]}}", "low first"),
        ("{curriculum: []}", "no lessons"),
        ("{curriculum: [{name: a, value: 1}, {name: b, value: 2}]}", "'a' needs completion_criteria"),
        ("{curriculum: [{name: a, value: 1, completion_criteria: {measure: progress, threshold: 50}}]}", "0 to 1"),
    ],
)
def test_mistakes(load, parameter, message):
    with pytest.raises(ConfigError, match=f"line 2: environment_parameters.size.*{message}"):
        load(f"environment_parameters:\n  size: {parameter}")


def test_elo_needs_self_play(load):
    with pytest.raises(ConfigError, match="no rating"):
        load("behaviors: {Ball: {}}\ncurriculum: {Ball: " + OLD.replace("progress", "elo") + "}")


def test_lessons_that_wait_on_an_unlisted_behavior_warn(load, caplog):
    load("behaviors: {Ball: {}}\ncurriculum: {Bal: " + OLD + "}")
    (warning,) = caplog.messages
    assert "wait on the behavior 'Bal'" in warning and "Did you mean Ball?" in warning


def test_a_folder_of_old_curricula(load, write):
    folder = write(OLD, "lessons/Ball.v2.json").parent
    write("not a curriculum", "lessons/Ball.v2.json.meta")
    write("not a curriculum", "lessons/._Ball.json")
    size = load("{}", curriculum_path=folder, lesson=9).environment_parameters["size"]
    assert [lesson.value.value for lesson in size.curriculum] == [1, 2, 3]
    assert [lesson.completion_criteria for lesson in size.curriculum] == [
        CompletionCriteriaSettings("Ball", "progress", 3, True, 0.5, require_reset=True),
        CompletionCriteriaSettings("Ball", "progress", 3, True, 1.0, require_reset=True),
        None,
    ]
    assert size.first_lesson == 2


def test_an_old_curriculum_needs_a_value_for_each_lesson(load, write):
    with pytest.raises(ConfigError, match=r"old\.json: size has 2 values, but 2 thresholds make 3"):
        load("{}", curriculum_path=write(OLD.replace("2, 3", "2"), "old.json"))


def test_a_curriculum_wins_over_a_sampler(load, write):
    samplers = write(
        "resampling-interval: 5e3\nsize: {sampler-type: uniform}\nmass: {sampler-type: gaussian}", "s.yaml"
    )
    options = load("{}", sampler_path=samplers, curriculum_path=write(f"Ball: {OLD}", "c.yaml"))
    assert len(options.environment_parameters["size"].curriculum) == 3
    assert options.environment_parameters["mass"].curriculum[0].value == GaussianSettings()
    assert options.env_settings.resampling_interval == 5000


@pytest.mark.parametrize(
    ("text", "flag"), [(OLD, "--curriculum"), (f"Ball: {OLD}", "--curriculum"), ("resampling-interval: 5", "--sampler")]
)
def test_a_side_file_in_place_of_the_config_is_recognised(load, text, flag):
    with pytest.raises(ConfigError, match=flag):
        load(text)


@pytest.mark.parametrize(("word", "value"), [("true", 1), ("on", 1), ("Yes", 1), ("off", 0), ("no", 0), ("0.50", 0.5)])
def test_a_switch_is_a_number(load, word, value):
    parameters = load(f"environment_parameters: {{walls: {word}}}").environment_parameters
    assert parameters["walls"].curriculum[0].value == ConstantSettings(value=value)
