"""Training carries on from the original's runs."""

import logging
import shutil

import attrs
import numpy as np
import pytest

from tests.old_runs import FOLDER, OLD_RUNS, behavior_folder, copy_run
from tf_trainers.errors import CheckpointError
from tf_trainers.policy.architecture import Architecture
from tf_trainers.saving.checkpoint import Checkpoint
from tf_trainers.saving.importing import GameScale, fit_architecture, in_agent_steps
from tf_trainers.saving.loading import open_checkpoint
from tf_trainers.settings import EncoderType, MemorySettings, NetworkSettings
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec


@pytest.fixture(autouse=True)
def in_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def opened(run):
    return open_checkpoint(behavior_folder(run), OLD_RUNS[run])


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def configured(*shapes, **actions):
    spec = BehaviorSpec(tuple(SensorSpec(shape, is_bytes=len(shape) == 3) for shape in shapes), ActionSpec(**actions))
    return Architecture.from_settings(NetworkSettings(), spec)


def test_a_recurrent_run_in_models_resumes_where_it_stopped_and_again_from_its_own_save(play, tmp_path, capsys):
    old = copy_run("0.14-discrete-lstm", tmp_path)
    before, start = contents(old), opened("0.14-discrete-lstm")
    changes = {"max_steps": start.step + 2100, "network_settings": {"memory": {"sequence_length": 8}}}
    played = play("recall", "--protocol API-14", changes=changes, run_id="old", resume=True)
    assert played.reward(after=0) > 0.95 and played.results["Recall"].new_steps < 3500
    assert "Loaded the actor, the critics" in "".join(capsys.readouterr())
    assert contents(old) == before

    shutil.rmtree(tmp_path / "models")
    changes = {"max_steps": played.results["Recall"].step + 1000}
    again = play("recall", changes=changes, run_id="old", resume=True)
    assert again.reward(after=0) > 0.95
    saved = open_checkpoint(again.folder / "Recall")
    assert saved.architecture.actor == start.architecture.actor and saved.architecture.critic is None
    assert [sensor.shape for sensor in saved.architecture.spec.sensors] == [(36,), (1,)]
    for name in "policy/dense/kernel", "critic/extrinsic_value/kernel":
        assert 0 < np.abs(saved.variables[name] - start.variables[name]).max() < 0.05


def test_ticks_become_steps_once_and_a_flat_config_keeps_the_old_files(play, tmp_path):
    old = copy_run("0.8-imitation", tmp_path)
    (old.parent / "Balance.nn").write_bytes(b"the old model")
    before, ticks = contents(old.parent), opened("0.8-imitation").step
    for more in 20, 40:
        config = {"default": {"trainer": "ppo", "max_steps": ticks + more, "time_horizon": 8}}
        played = play("balance", "--protocol API-8", config=config, run_id="old", load_model=True, train_model=True)
        assert 0 <= played.results["Balance"].step - 12 * (ticks + more) < 100
    after = contents(old.parent)
    for name, content in before.items():
        replaced = name.name in ("Balance.nn", "frozen_graph_def.pb")
        assert (after[name] != content) == replaced
        assert after[name.with_name(name.name + ".old-1" * replaced)] == content
    assert not list(tmp_path.glob("models/**/*.old-2"))


def test_a_run_in_results_loses_no_file(play, tmp_path):
    folder = copy_run("0.20-camera", tmp_path)
    (folder.parent / "Signal.onnx").write_bytes(b"the old model")
    before, start = contents(folder) | {"Signal.onnx": b"the old model"}, opened("0.20-camera")
    # The first saves at the very step of the old checkpoint, under the same name. The second rotates that away.
    for more in 0, 300:
        changes = {"max_steps": start.step + more, "keep_checkpoints": 1}
        played = play("signal", changes=changes, run_id="old", resume=True)
    assert played.reward(after=0) > 0.6
    assert {str(name): content for name, content in contents(folder / "original").items()} == {
        str(name): content for name, content in before.items()
    }
    assert open_checkpoint(folder).step > start.step == open_checkpoint(folder / "original").step


def test_sac_takes_every_network(play, tmp_path, capsys):
    copy_run("0.23-sac", tmp_path)
    start, name = opened("0.23-sac"), "Balance"
    settings = {"trainer_type": "sac", "max_steps": start.step + 300, "time_horizon": 16}
    settings |= {"hyperparameters": {"steps_per_update": 20}}
    played = play("balance", config={"behaviors": {name: settings}}, run_id="old", resume=True)
    assert "All networks were loaded" in "".join(capsys.readouterr())
    saved = open_checkpoint(played.folder / name)
    for key in "log_ent_coef", "critic/q/q2_encoding/extrinsic_q2/kernel", "critic/value/encoder/hidden_0/kernel":
        assert 0 < np.abs(saved.variables[key] - start.variables[key]).max() < 0.05


def test_initialize_from_finds_a_brain_of_a_shared_checkpoint(play, tmp_path):
    old = copy_run("0.5-two-brains", tmp_path)
    config = {"default_settings": {"max_steps": 10, "time_horizon": 4}}
    played = play("pick", config=config, initialize_from="old")
    saved, start = open_checkpoint(played.folder / "Pick"), open_checkpoint(old, "Pick")
    assert saved.step < 50
    for key in "policy/main_graph_0/hidden_0/kernel", "critic/extrinsic_value/kernel", "policy/dense_1/kernel":
        np.testing.assert_array_equal(saved.variables[key], start.variables[key])


def test_a_frozen_imitation_policy_goes_on_to_learn_from_rewards(play, capsys):
    [frozen] = (FOLDER / "0.8-imitation").rglob("frozen_graph_def.pb")
    changes = {"max_steps": 1500, "time_horizon": 16, "init_path": str(frozen), "hyperparameters": {"buffer_size": 512}}
    played = play("balance", changes=changes)
    assert "starting fresh: critic/extrinsic_value" in "".join(capsys.readouterr())
    log_std = open_checkpoint(played.folder / "Balance").variables["policy/log_std"]
    np.testing.assert_allclose(np.exp(log_std), 0.1, rtol=0.1)


@pytest.mark.parametrize(
    ("run", "game", "per_tick"),
    [
        ("0.5-two-brains", (0, 5, 0), 6),
        ("0.8-imitation", (0, 8, 0), 6),
        ("0.8-imitation", (0, 12, 0), 3),
        ("0.10-continuous-lstm", (0, 13, 0), 3),
        ("0.10-continuous-lstm", (0, 16, 0), 3),  # The game was upgraded, and the folder is old-0.
        ("0.14-discrete-lstm", (0, 14, 0), 1),
        ("0.14-discrete-lstm", (0, 16, 0), 1),
        ("0.23-sac", (0, 10, 0), 1),
    ],
)
def test_the_unit_of_a_step(run, game, per_tick):
    checkpoint = opened(run)
    assert in_agent_steps(checkpoint, GameScale(game, agents=3, games=2)).step == checkpoint.step * per_tick > 0


def test_averaged_statistics_gain_weight_and_keep_their_value():
    before = opened("0.10-continuous-lstm")
    old, new = before.variables, in_agent_steps(before, GameScale((0, 10, 0), agents=12)).variables
    assert new["normalization_steps"] + 1 == 144 * (old["normalization_steps"] + 1)
    variances = [each["running_variance"] / (each["normalization_steps"] + 1) for each in (old, new)]
    np.testing.assert_allclose(*variances, rtol=1e-6)


def test_the_stored_networks_take_the_games_sensors(caplog):
    checkpoint, today = opened("0.20-camera"), configured((1,), (20, 20, 3), (0,), (1,), branches=(2,))
    with caplog.at_level(logging.WARNING):
        fitted = fit_architecture(checkpoint, today, "ppo", resuming=True)
    assert fitted == attrs.evolve(checkpoint.architecture, spec=today.spec)
    assert "trained with (hidden_units 8" in caplog.text


@pytest.mark.parametrize(
    ("today", "trainer", "message"),
    [
        (configured((3,), (20, 20, 3), branches=(2,)), "ppo", "trained on 2 vector observations.*game has 3 vector"),
        (configured((2,), (20, 24, 3), branches=(2,)), "ppo", "camera of 20x20x3.*camera of 24x20x3"),
        (configured((2,), (20, 20, 3), branches=(2, 2)), "ppo", r"branches of \[2\].*branches of \[2, 2\]"),
        (configured((2,), (20, 20, 3), branches=(2,)), "sac", "trained with ppo, and the config asks for sac"),
    ],
)
def test_a_misfit_stops_a_resume_and_only_warns_a_new_run(today, trainer, message, caplog):
    checkpoint = opened("0.20-camera")
    with pytest.raises(CheckpointError, match=message):
        fit_architecture(checkpoint, today, trainer, resuming=True)
    assert fit_architecture(checkpoint, today, trainer, resuming=False).spec == today.spec
    assert "weights that fit" in caplog.text


@pytest.mark.parametrize("edit", [{"normalize": False}, {"num_layers": 1}, {"memory": None}])
def test_a_stage_left_out_of_our_own_network_is_named_although_every_weight_fits(edit, tmp_path, caplog):
    spec = BehaviorSpec((SensorSpec((3,)),), ActionSpec(2))
    trained = NetworkSettings(normalize=True, hidden_units=8, memory=MemorySettings(memory_size=16))
    checkpoint = Checkpoint(tmp_path, Architecture.from_settings(trained, spec), 1, {})

    def fit(resuming, **changes):
        today = Architecture.from_settings(attrs.evolve(trained, **changes), spec)
        assert fit_architecture(checkpoint, today, "ppo", resuming) == today

    fit(True, vis_encode_type=EncoderType.RESNET)
    assert not caplog.text
    with pytest.raises(CheckpointError, match="was trained with hidden_units 8, num_layers 2, normalize true"):
        fit(True, **edit)
    fit(False, **edit)
    assert "will not play as they did" in caplog.text
