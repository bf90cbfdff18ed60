"""Whole runs: their output, their repeatability, and how they stop and go on."""

import inspect
import json
import re

import numpy as np
import pytest
import yaml

import tf_trainers
from tests.summaries import Summaries
from tf_trainers.errors import CheckpointError, DivergenceError, ExportError
from tf_trainers.saving import model_saver
from tf_trainers.saving.loading import open_checkpoint
from tf_trainers.saving.stems import stems_in
from tf_trainers.stats import StatsWriter, read_curve
from tf_trainers.trainers import rl_trainer
from tf_trainers.trainers.ppo.trainer import PPOTrainer

SMALL = {
    "max_steps": 1600,
    "summary_freq": 400,
    "hyperparameters": {"batch_size": 64, "buffer_size": 300},
    "network_settings": {"hidden_units": 8, "num_layers": 1, "normalize": True},
}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "inference" not in path.parts}


def test_a_run_leaves_the_originals_output_and_the_same_seed_repeats_it(play, capsys):
    summaries = Summaries()
    first = play("pick", "--teams 2", changes=SMALL, seed=-1, stats_writers=[summaries])
    printed = capsys.readouterr().out
    line = r"\[INFO] Pick. Step: (\d+). Time Elapsed: \S+ s. Mean Reward: \S+. Std of Reward: \S+. Training."
    assert re.findall(line, printed) == ["400", "800", "1200", "1600"]
    assert str(first.folder / "Pick.onnx") in printed
    for name in ("Pick.onnx", "Pick.png", "Pick/Pick-1600.ckpt.index", "Pick/Pick-1600.onnx", "Pick/checkpoint"):
        assert (first.folder / name).is_file()
    for name in ("Pick/raw_graph_def.pb", "Pick/frozen_graph_def.pb", "run_logs/timers.json"):
        assert (first.folder / name).is_file()
    status = json.loads((first.folder / "run_logs/training_status.json").read_text())
    assert status["Pick"]["final_checkpoint"]["steps"] == 1600
    assert {tag for _, _, values in summaries.seen for tag in values} >= {
        *("Losses/Policy Loss", "Losses/Value Loss", "Policy/Entropy", "Policy/Learning Rate", "Policy/Beta"),
        *("Policy/Epsilon", "Policy/Extrinsic Reward", "Policy/Extrinsic Value Estimate", "StandIn/Seven"),
    }

    # Both teams train the one policy, and every episode is reported once, at its true length.
    played = [total for _, total in first.reports[0]["episodes"]["Pick"]][:160]
    assert sorted(summaries.values("Environment/Cumulative Reward")) == pytest.approx(sorted(played), abs=1e-4)
    assert set(summaries.values("Environment/Episode Length")) == {10}

    seed = yaml.safe_load((first.folder / "configuration.yaml").read_text())["env_settings"]["seed"]
    second = play("pick", "--teams 2", changes=SMALL, seed=seed, run_id="again")
    np.testing.assert_equal(*(open_checkpoint(run.folder / "Pick").variables for run in (first, second)))
    assert read_curve(first.folder / "Pick") == read_curve(second.folder / "Pick")
    assert len(summaries.seen) == len(re.findall(line, capsys.readouterr().out)) == 4


def test_a_late_behavior_trains_on_defaults_and_a_finished_one_stops_changing(play, tmp_path):
    config = {"behaviors": {"Pick": SMALL | {"trainer_type": "ppo"}, "Recal": {"max_steps": 1}}}
    config["default_settings"] = {"max_steps": 6000, "summary_freq": 1000}
    exported = []

    class Watcher(StatsWriter):
        def write_stats(self, category, values, step):
            if (category, step) == ("Recall", 6000):
                exported.extend(model.name for model in tmp_path.glob("results/run/*.onnx"))

    run = play("pick,recall", "--late 400", config=config, num_envs=2, stats_writers=[Watcher()])
    assert exported == ["Pick.onnx"]  # Its model does not wait for the other behavior.
    assert run.results["Recall"].step >= 6000
    pick = open_checkpoint(run.folder / "Pick")
    assert 1600 <= pick.step == pick.variables["normalization_steps"] < 1800
    recorded = yaml.safe_load((run.folder / "configuration.yaml").read_text())
    assert recorded["behaviors"]["Recall"]["max_steps"] == 6000


def test_resuming_rotating_and_watching(play, capsys):
    kept = SMALL | {"keep_checkpoints": 2, "checkpoint_interval": 400}
    donor = play("pick", changes=kept | {"max_steps": 400}, run_id="donor [1]")
    kept["init_path"] = str(donor.folder / "Pick")
    folder = play("pick", changes=kept).folder
    assert open_checkpoint(folder / "Pick").variables["normalization_steps"] == 2000

    with pytest.raises(CheckpointError, match="--resume"):
        play("pick", changes=kept)
    summaries, constant = Summaries(), {"learning_rate": 1e-5, "learning_rate_schedule": "constant"}
    kept["hyperparameters"] = kept["hyperparameters"] | constant
    resumed = play("pick", changes=kept | {"max_steps": 2400}, resume=True, stats_writers=[summaries])
    assert (resumed.results["Pick"].step, resumed.results["Pick"].new_steps) == (2400, 800)
    assert set(summaries.values("Policy/Learning Rate")) == {1e-5}
    assert {file.name.partition(".")[0] for file in (folder / "Pick").glob("Pick-*")} == {"Pick-2000", "Pick-2400"}

    play("pick", changes=kept | {"keep_checkpoints": 1}, resume=True)
    assert "has reached its max_steps" in capsys.readouterr().out
    assert [stem.file(".onnx").exists() for stem in stems_in(folder / "Pick")] == [True]

    before = files_in(folder)
    watched = play("pick", "--quit-after 500", changes=kept, inference=True, resume=True, max_lifetime_restarts=0)
    assert watched.results["Pick"].new_steps > 400
    assert "Resuming at step 2400" in capsys.readouterr().out
    assert files_in(folder) == before


def test_inference_without_weights_says_so(play, capsys):
    play("pick", "--quit-after 20", changes=SMALL, inference=True, max_lifetime_restarts=0)
    assert "plays with random weights" in capsys.readouterr().out


@pytest.mark.parametrize("threaded", [False, True])
def test_divergence_stops_the_run_and_saves_the_last_sound_weights(play, tmp_path, threaded):
    class Diverging(PPOTrainer):
        def update_policy(self, step):
            if step > 900:
                self.policy.load_weights({"policy/dense/kernel": np.full((8, 4), np.nan)})
            return super().update_policy(step)

    with pytest.raises(DivergenceError, match="Pick diverged"):
        play("pick", changes=SMALL | {"threaded": threaded}, trainer_classes={"ppo": Diverging})
    saved = open_checkpoint(tmp_path / "results/run/Pick")
    assert 900 < saved.step < 1400
    assert all(np.isfinite(value).all() for value in saved.variables.values())
    assert (tmp_path / "results/run/Pick.onnx").exists()


def test_a_failed_export_is_loud_and_loses_no_checkpoint(play, tmp_path, monkeypatch, capsys):
    def fail(*arguments):
        raise ExportError("The converter broke.")

    monkeypatch.setattr(model_saver.TFModelSaver, "export", fail)
    monkeypatch.setattr(rl_trainer, "AUTOSAVE_SECONDS", 0)
    with pytest.raises(ExportError):
        play("pick", changes=SMALL | {"checkpoint_interval": 800})
    assert "[ERROR] The converter broke." in capsys.readouterr().out
    assert [stem.step for stem in stems_in(tmp_path / "results/run/Pick")] == [800, 1600]


def test_the_signature_of_train_can_be_read_although_its_classes_load_later():
    assert "trainer_classes" in inspect.signature(tf_trainers.train).parameters
