"""PPO learns the sandbox's games over the real protocol, and the exported file alone plays as well."""

import numpy as np
import pytest

from tests.playing import play_model


def test_masked_branches_with_ragged_agents_under_fresh_ids_in_three_games(play):
    run = play("pick", "--ragged --fresh-ids", changes={"max_steps": 50_000}, num_envs=3)
    assert len(run.reports) == 3
    assert run.reward() > 0.85
    assert np.mean(play_model(run.folder / "Pick.onnx", "pick")) > 0.85


def test_hybrid_actions_while_threaded(play):
    run = play("hybrid", "--agents 64", changes={"threaded": True})
    assert run.reward() > 0.8
    assert np.mean(play_model(run.folder / "Hybrid.onnx", "hybrid")) > 0.8


def test_continuous_actions_for_an_old_package(play):
    options = "--agents 128 --protocol 1.0.0"
    run = play("balance", options, changes={"time_horizon": 64, "hyperparameters": {"buffer_size": 4000}})
    assert run.reward() > 20
    assert np.mean(play_model(run.folder / "Balance.onnx", "balance", options, episodes=128)) > 20


@pytest.mark.parametrize("shared_critic", [False, True])
def test_memory(play, shared_critic):
    network = {"hidden_units": 32, "num_layers": 1, "memory": {"sequence_length": 16, "memory_size": 32}}
    hyperparameters = {"shared_critic": shared_critic, "learning_rate": 0.003}
    run = play("recall", changes={"max_steps": 20_000, "network_settings": network, "hyperparameters": hyperparameters})
    assert run.reward() > 0.9
    assert np.mean(play_model(run.folder / "Recall.onnx", "recall", episodes=32)) > 0.9


def test_a_camera_and_a_vector_that_only_win_together(play):
    run = play("signal", "--package 3.0.0")
    assert run.reward() > 0.9
    assert np.mean(play_model(run.folder / "Signal.onnx", "signal", "--package 3.0.0")) > 0.9
