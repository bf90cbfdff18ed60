"""Reward signals in whole runs."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from tf_trainers.errors import DemoError
from tf_trainers.sandbox.record import record
from tf_trainers.trainers.ppo.trainer import PPOTrainer

SMALL = {"network_settings": {"hidden_units": 16, "num_layers": 1}, "max_steps": 600, "time_horizon": 16}


def config(behavior, **settings):
    return {"behaviors": {behavior: settings}}


def test_curiosity_finds_the_end_of_the_maze(play):
    assert play("maze", config="maze-curiosity").reward() > 0.9


def test_gail_alone_approaches_the_expert(play, tmp_path):
    demo = str(record(tmp_path / "Balance.demo", "--game", "balance"))
    example = yaml.safe_load((Path(__file__).parents[2] / "config/gail.yaml").read_text())
    played = play("balance", config=example, changes={"reward_signals": {"gail": {"demo_path": demo}}})
    assert played.reward() > 80  # Random play scores 1, and the expert 100.


def test_imitation_and_curiosity_join_a_trained_run_and_then_resume_with_it(play, tmp_path, uncompiled):
    demo = str(record(tmp_path / "Hybrid.demo", "--game", "hybrid", steps=100))
    starts, ends = [], []

    class Watched(PPOTrainer):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            starts.append(self.policy.session.read())

        def close(self):
            ends.append(self.policy.session.read())
            super().close()

    def run(rate, **changes):
        settings = config("Hybrid", hyperparameters={"batch_size": 64, "buffer_size": 256}, **SMALL)
        if rate is not None:
            changes["reward_signals"] = {
                "extrinsic": {},
                "curiosity": {"learning_rate": rate, "encoding_size": 8},
                "gail": {"learning_rate": rate, "encoding_size": 8, "demo_path": demo},
            }
            changes["behavioral_cloning"] = {"demo_path": demo}
        play("hybrid", config=settings, changes=changes, resume=bool(starts), trainer_classes={"ppo": Watched})

    run(None)
    run(0.001, max_steps=1200)
    run(0.0, max_steps=1800)

    # All that was saved comes back, each optimizer's own state included.
    for saved, loaded in zip(ends, starts[1:], strict=False):
        for name, value in saved.items():
            np.testing.assert_array_equal(loaded[name], value, err_msg=name)
    for scope in "curiosity", "gail", "cloning":
        assert starts[1][f"{scope}/beta1_power"] == pytest.approx(0.9)
    assert [[bool(start[f"{kind}/trained"]) for kind in ("curiosity", "gail")] for start in starts[1:]] == [
        [False, False],
        [True, True],
    ]
    # The config decides the learning rate, and not the checkpoint.
    for name in "curiosity/forward/hidden/kernel", "GAIL_model/gail_d_estimate/kernel":
        assert (ends[1][name] != starts[1][name]).any()
        np.testing.assert_array_equal(ends[2][name], starts[2][name])


@pytest.mark.parametrize("use", ["gail", "cloning"])
def test_a_demonstration_of_another_game_is_refused_before_training(play, tmp_path, use):
    demo = {"demo_path": str(record(tmp_path / "Other.demo", "--game", "balance", steps=20))}
    settings = {"reward_signals": {"gail": demo}} if use == "gail" else {"behavioral_cloning": demo}
    with pytest.raises(DemoError, match=r"Pick: The demonstration .*Other.demo has 2 continuous"):
        play("pick", config=config("Pick", **settings))
    assert not list(tmp_path.rglob("*.ckpt*"))
