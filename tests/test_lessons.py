"""Curricula and samplers, from the config to the values that the game receives."""

import json
from itertools import groupby

import pytest

from tf_trainers.saving.stems import stems_in

UNIFORM = {"sampler_type": "uniform", "sampler_parameters": {"min_value": 2, "max_value": 9}}


def config(behavior, max_steps, parameters, **settings):
    """The buffer never fills: lessons are under test here, and random play is enough to pass them."""
    small = {"hyperparameters": {"buffer_size": 100_000}, "network_settings": {"hidden_units": 8, "num_layers": 1}}
    return {"behaviors": {behavior: small | settings | {"max_steps": max_steps}}, "environment_parameters": parameters}


def lessons(*values, **criteria):
    """criteria: those of every lesson; a list of thresholds has one for each but the last."""
    thresholds = [*criteria.pop("thresholds"), 0]
    return {
        "curriculum": [
            {"name": f"Lesson{n}", "value": value, "completion_criteria": criteria | {"threshold": thresholds[n]}}
            for n, value in enumerate(values)
        ]
    }


def received(report, parameter):
    """The values that a game was sent, and its step count at each."""
    sent = [(value, step) for step, name, value in report["parameters"] if name == parameter]
    return [value for value, _ in sent], [step for _, step in sent]


def saved_lesson(played, parameter):
    return json.loads((played.folder / "run_logs" / "training_status.json").read_text())[parameter]["lesson_num"]


def test_lessons_advance_on_reward_and_progress_and_only_some_reset_the_game(play):
    parameters = {
        # Random play mostly finds a goal one cell away, and never one that is 26 away.
        "distance": lessons(1, 26, 3, behavior="Maze", measure="reward", thresholds=[0.5, 0.5], min_lesson_length=40),
        # With no behavior named, any one counts.
        "height": lessons(1, 2, 3, measure="progress", thresholds=[0.4, 0.7], require_reset=True),
    }
    played = play("maze", config=config("Maze", 5000, parameters, time_horizon=8))
    (report,) = played.reports

    values, steps = received(report, "distance")
    assert values == [1, 26]
    assert 40 <= sum(step <= steps[1] for step, _ in report["episodes"]["Maze"]) < 60
    values, steps = received(report, "height")
    assert values == [1, 2, 3]
    assert steps == pytest.approx([0, 2100, 3600], abs=120)
    assert report["resets"] == 2
    assert (saved_lesson(played, "distance"), saved_lesson(played, "height")) == (1, 2)


def test_lessons_follow_the_learner_under_self_play(play):
    parameters = {
        "halfway": lessons(1, 2, behavior="Duel", measure="progress", thresholds=[0.5]),
        "rated": lessons(1, 2, 3, behavior="Duel", measure="elo", thresholds=[1400, 1600]),
    }
    played = play("duel", config=config("Duel", 2000, parameters, time_horizon=8, self_play={"initial_elo": 1500}))
    (report,) = played.reports

    values, steps = received(report, "halfway")
    assert values == [1, 2]
    assert steps[1] == pytest.approx(2100, abs=120)  # The game counts the opponents' steps too.
    assert received(report, "rated")[0] == [1, 2]


def test_a_resume_is_in_the_lesson_of_the_checkpoint_that_it_loads(play):
    def run(options, **flags):
        parameters = {"height": lessons(1, 2, behavior="Pick", measure="progress", thresholds=[0.8])}
        lessons_config = config("Pick", 1100, parameters, checkpoint_interval=600)
        played = play("pick", options, config=lessons_config, max_lifetime_restarts=0, **flags)
        values, steps = received(played.reports[0], "height")
        return played, [value for value, _ in groupby(values)], steps

    played, values, _ = run("--quit-after 1050")
    assert values == [1, 2]
    played, values, _ = run("--quit-after 100", resume=True)
    assert values == [2]

    for stem in stems_in(played.folder / "Pick")[1:] + stems_in(played.folder / "Pick" / "best"):
        stem.delete()
    played, values, steps = run("--quit-after 100", resume=True)
    assert values[-1] == 1
    assert steps[-1] < 50
    assert saved_lesson(played, "height") == 0


def test_each_copy_of_the_game_draws_its_own_values_and_a_new_lesson_does_not_restart_them(play):
    parameters = {
        "distance": UNIFORM,
        "height": lessons(1, 2, measure="progress", thresholds=[0.5], require_reset=True),
    }
    played = play("pick", "--step-ms 1", config=config("Pick", 3000, parameters), num_envs=2)

    first, second = (report["draws"]["distance"] for report in played.reports)
    assert min(len(first), len(second)) > 3
    assert len({*first, *second}) == len(first) + len(second)
    assert all(2 <= value <= 9 for value in first + second)
    assert [received(report, "height")[0] for report in played.reports] == [[1, 2], [1, 2]]


@pytest.mark.parametrize("game", ["--protocol 1.0.0 --package 1.0.8", "--protocol API-10"])
def test_a_game_that_cannot_draw_still_gets_varied_values(play, game):
    played = play("pick", game, config=config("Pick", 4000, {"height": UNIFORM}))
    values, _ = received(played.reports[0], "height")
    assert len(set(values)) > 3
    assert all(2 <= value <= 9 for value in values)
