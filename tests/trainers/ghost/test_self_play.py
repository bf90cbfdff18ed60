"""Self-play on the sandbox, over the real protocol."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml

from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.sandbox.games.teams import Duel
from tf_trainers.saving.loading import open_checkpoint
from tf_trainers.stats import StatsPropertyType, StatsWriter, tags

EXAMPLE = Path(__file__).parents[3] / "config" / "self-play.yaml"


class Ratings(StatsWriter):
    def __init__(self):
        self.elos, self.properties = [], {}

    def write_stats(self, category, values, step):
        self.elos.append(values[tags.ELO].mean)

    def add_property(self, category, property_type, value):
        self.properties[property_type] = value


def mean_outcome(architecture, first, second, matches=200):
    """Of `first` against `second`, each a set of weights: 1 if it always wins, and 0 between equals."""
    game = Duel(np.random.default_rng(0), 2 * matches)
    everyone, outcome, playing = np.arange(game.size), np.zeros(matches), np.ones(matches, bool)
    game.reset(everyone)
    policy, actions = TFPolicy(architecture, seed=0), np.zeros((game.size, 1), int)
    allowed, memory = np.ones((matches, 3), bool), np.zeros((matches, 0), np.float32)
    for _ in range(game.horizon):
        seen = game.observe(everyone)[0].astype(np.float32)
        for team, weights in enumerate((first, second)):
            policy.load_weights({name: weights[name] for name in policy.weight_names})
            actions[team::2] = policy.choose((seen[team::2].copy(),), allowed, memory)[0].discrete
        reward, ended = game.act(everyone, actions[:, :0], actions)
        game.age += 1
        outcome += playing * reward[::2]
        playing &= ~ended[::2]
    policy.close()
    return outcome.mean()


def test_a_late_policy_beats_an_early_one_and_the_rating_shows_it(play):
    changes = {
        "hyperparameters": {"buffer_size": 1024, "learning_rate": 0.001},
        "network_settings": {"hidden_units": 32},
        "self_play": {"save_steps": 2000, "swap_steps": 500, "team_change": 5000},
        "max_steps": 14000,
        "summary_freq": 2000,
    }
    ratings = Ratings()
    played = play("duel", config=yaml.safe_load(EXAMPLE.read_text()), changes=changes, stats_writers=[ratings])

    checkpoint = open_checkpoint(played.folder / "Duel")
    state = checkpoint.states["self_play"]
    assert state["snapshots"][1]["step"] < 2600
    early = {name.removeprefix("1/"): value for name, value in state.items()}
    assert mean_outcome(checkpoint.architecture, checkpoint.variables, early) > 0.5
    assert played.reports[0]["resets"] == 2
    assert ratings.properties[StatsPropertyType.SELF_PLAY] is True
    assert ratings.elos[-1] > ratings.elos[0] + 30
    status = json.loads((played.folder / "run_logs" / "training_status.json").read_text())
    assert status["Duel"]["elo"] == state["elo"] == pytest.approx(ratings.elos[-1], abs=25)
    assert (played.folder / "Duel.onnx").exists()


def test_two_behaviors_both_finish_and_resume(play):
    def run(max_steps, **flags):
        changes = {
            "network_settings": {"hidden_units": 8},
            "self_play": {"save_steps": 300, "team_change": 1000},
            "max_steps": max_steps,
        }
        played = play("tag", changes=changes, **flags)
        assert all(max_steps <= result.step < max_steps + 100 for result in played.results.values())
        return [open_checkpoint(played.folder / name).states["self_play"] for name in ("Chaser", "Runner")]

    before, after = run(600), run(900, resume=True)
    assert [(state["turn"], state["learning_team"]) for state in before + after] == [(1, 1), (1, 1), (2, 0), (2, 0)]
    for earlier, later in zip(before, after, strict=True):
        assert later["snapshots"][0]["step"] == 0
        assert np.array_equal(earlier["0/policy/dense/kernel"], later["0/policy/dense/kernel"])


def test_it_wraps_threaded_sac_on_three_teams_in_two_games(play):
    behavior = {
        "trainer_type": "sac",
        "hyperparameters": {"batch_size": 16, "buffer_size": 2000, "buffer_init_steps": 100, "steps_per_update": 50},
        "network_settings": {"hidden_units": 8, "num_layers": 1},
        "self_play": {"save_steps": 300, "swap_steps": 100, "team_change": 500, "window": 3},
        "threaded": True,
        "max_steps": 1400,
        "summary_freq": 100,
    }
    played = play("pick", "--teams 3 --agents 12", config={"behaviors": {"Pick": behavior}}, num_envs=2)

    state = open_checkpoint(played.folder / "Pick").states["self_play"]
    assert (state["turn"], state["learning_team"], len(state["snapshots"])) == (2, 2, 3)
    kernel = next(name for name in state if name.startswith("0/") and name.endswith("kernel"))
    assert not np.array_equal(state[kernel], state[f"2{kernel[1:]}"])
    assert sum(report["steps"] for report in played.reports) == pytest.approx(3 * 1400, rel=0.1)
