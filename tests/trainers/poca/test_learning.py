"""POCA on the sandbox's games, over the real protocol."""

import numpy as np
import pytest

from tests.test_run import Summaries
from tf_trainers import sandbox
from tf_trainers.evaluation import evaluate

SMALL = {"hidden_units": 16, "num_layers": 1}
SHORT = {"max_steps": 600, "summary_freq": 300, "hyperparameters": {"buffer_size": 128, "batch_size": 64}}


@pytest.mark.usefixtures("uncompiled")
def test_an_agent_gives_itself_up_for_the_group_and_the_file_does_too(play, capsys):
    summaries = Summaries()
    changes = {"max_steps": 12_000, "network_settings": SMALL, "hyperparameters": {"learning_rate": 0.01}}
    run = play("sacrifice", changes=changes, stats_writers=[summaries], num_envs=2)
    assert run.reward() > 0.9
    assert "Mean Group Reward" in capsys.readouterr().out
    assert summaries.values("Environment/Group Cumulative Reward")[-200:].mean() > 0.9
    for tag in ("Losses/Baseline Loss", "Policy/Extrinsic Baseline Estimate", "Policy/Extrinsic Value Estimate"):
        assert len(summaries.values(tag))
    command = sandbox.command("--game", "sacrifice", "--protocol", "1.5.0")
    [score] = evaluate(run.folder / "Sacrifice.onnx", command=command, seed=5).scores
    assert np.mean(score.group_rewards) > 0.6  # A third of the agents leave, and are paid nothing.


@pytest.mark.usefixtures("uncompiled")
def test_memory_self_play_and_an_intrinsic_reward_while_threaded(play):
    summaries = Summaries()
    changes = SHORT | {
        "threaded": True,
        "network_settings": SMALL | {"normalize": True, "memory": {"sequence_length": 4, "memory_size": 8}},
        "self_play": {"save_steps": 200, "swap_steps": 200, "team_change": 300},
        "reward_signals": {"rnd": {"strength": 0.01}},
    }
    play("sacrifice", "--teams 2", changes=changes, stats_writers=[summaries])
    for tag in ("Losses/Baseline Loss", "Policy/Rnd Baseline Estimate", "Self-play/ELO"):
        assert len(summaries.values(tag))


@pytest.mark.usefixtures("uncompiled")
def test_ppo_says_once_that_it_is_not_made_for_groups(play, capsys):
    play("coop", changes=SHORT | {"trainer_type": "ppo", "network_settings": SMALL})
    assert "".join(capsys.readouterr()).count("set trainer_type: poca") == 1
