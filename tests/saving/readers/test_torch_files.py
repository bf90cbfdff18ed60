"""Which `.pt` file is taken, where its sensors come from, and that training carries on from it."""

import logging
import shutil

import numpy as np
import pytest
import yaml

from tests.torch_runs import FOLDER, TORCH_RUNS, checkpoint_file, copy_run, write_pt
from tf_trainers.errors import CheckpointError
from tf_trainers.saving.loading import open_checkpoint
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec
from tf_trainers.stats import events


def shapes(checkpoint):
    return [sensor.shape for sensor in checkpoint.architecture.spec.sensors]


def game(*shapes):
    return BehaviorSpec(tuple(map(SensorSpec, shapes)), ActionSpec(branches=(2,)))


def alone(run, folder):
    """The checkpoint, with no model beside it."""
    (folder / "B").mkdir()
    return shutil.copy(checkpoint_file(run), folder / "B" / "B-1.pt")


def config_of(run):
    return yaml.safe_load((FOLDER / run / "config.yaml").read_text())


def reward_of(run):
    return float(np.load(FOLDER / run / "answers.npz")["reward"])


def test_a_folder_means_its_last_save_or_else_the_newest_that_is_whole(tmp_path, caplog):
    folder = copy_run("ppo", tmp_path)
    for step in 900, 8080, 10_000:
        shutil.copy(folder / "checkpoint.pt", folder / f"Hybrid-{step}.pt")
    assert open_checkpoint(folder).source.name == "checkpoint.pt"
    assert open_checkpoint(folder).step == 8080
    for name in "Hybrid-900", "Hybrid-900.pt", "Hybrid-900.onnx":
        assert open_checkpoint(folder / name).source.name == "Hybrid-900.pt"
    assert open_checkpoint(folder / "Hybrid-901.pt") is None

    for name in "checkpoint.pt", "Hybrid-10000.pt":
        (folder / name).write_bytes((folder / name).read_bytes()[:5000])
    with caplog.at_level(logging.WARNING, "tf_trainers"):
        assert open_checkpoint(folder).source.name == "Hybrid-8080.pt"
    assert "checkpoint.pt is damaged" in caplog.text


@pytest.mark.parametrize("saved", [{}, {"Policy": [1.0]}, {"Policy": {"fc.weight": [[1.0]]}}, [1.0]])
def test_another_programs_file_is_refused(saved, tmp_path):
    with pytest.raises(CheckpointError, match=r"other\.pt holds no weights of an ML-Agents policy"):
        open_checkpoint(write_pt(tmp_path / "other.pt", saved))


@pytest.mark.parametrize(("run", "expected", "is_known"), [("ppo", [(4,), (3,)], True), ("memory", [(37,)], False)])
def test_only_normalizers_tell_the_vectors_apart(run, expected, is_known, tmp_path):
    checkpoint = open_checkpoint(alone(run, tmp_path))
    assert (shapes(checkpoint), checkpoint.split_is_known) == (expected, is_known)


@pytest.mark.parametrize("run", ["camera", "attention", "goal"])
def test_other_sensors_need_a_model_that_fits(run, tmp_path):
    file = alone(run, tmp_path)
    shutil.copy(FOLDER / "ppo" / "Hybrid.onnx", file.with_suffix(".onnx"))
    (tmp_path / "B.onnx").write_bytes(b"damaged")
    with pytest.raises(CheckpointError, match=r"B-1\.pt does not record .* Put the run's \.onnx file beside it"):
        open_checkpoint(file)
    shutil.copy(checkpoint_file(run).parent.with_suffix(".onnx"), file.with_name("B-0.onnx"))
    assert open_checkpoint(file).architecture == open_checkpoint(checkpoint_file(run)).architecture


def test_the_game_tells_the_sensors_if_they_fit(tmp_path):
    file = alone("camera", tmp_path)
    assert shapes(open_checkpoint(file, game=game((2,), (20, 20, 1)))) == [(2,), (20, 20, 1)]
    for other in game((20, 20, 1), (2,)), game((2,), (20, 20, 3)), game((2,), (40, 40, 1)), game((3,), (20, 20, 1)):
        with pytest.raises(CheckpointError, match="Those of the game do not fit"):
            open_checkpoint(file, game=other)


@pytest.mark.parametrize(
    ("charts", "expected"),
    [
        ({"Continuous Entropy Coeff": 0.01, "Discrete Entropy Coeff": 0.2}, [0.01, 0.2, 0.2]),
        ({"Entropy Coeff": 0.3}, [0.3] * 3),
        ({"Continuous Entropy Coeff": 0.01, "Discrete Entropy Coeff": np.nan}, []),
    ],
)
def test_sacs_entropy_coefficients_come_from_the_last_summary_before_the_save(charts, expected, tmp_path):
    folder = copy_run("sac", tmp_path)
    history = events.EventFile(folder)
    for step, factor in (1000, 2), (3000, 1), (4000, 0.5):
        history.write(step, [events.scalar(f"Policy/{tag}", factor * value) for tag, value in charts.items()])
    assert np.exp(open_checkpoint(folder).variables.get("log_ent_coef", [])) == pytest.approx(expected)


@pytest.mark.parametrize("run", ["sac", "poca", "memory", "camera"])
def test_a_run_resumes_at_the_reward_where_it_stopped(run, play, tmp_path, uncompiled):
    folder = copy_run(run, tmp_path / "results")
    start, options = open_checkpoint(folder), "--package 3.0.0" + " --grayscale" * (run == "camera")
    gently = {"learning_rate": 1e-4, "buffer_size": 512} | ({"steps_per_update": 100} if run == "sac" else {})
    changes = {"max_steps": start.step + 800, "time_horizon": 16, "hyperparameters": gently}
    played = play(TORCH_RUNS[run], options, config=config_of(run), changes=changes, run_id="old", resume=True)
    assert played.reward(after=0) > reward_of(run) - 0.08

    saved = open_checkpoint(folder)
    assert 0 < saved.step - start.step < 2000 and saved.architecture.actor == start.architecture.actor
    moved = [np.abs(saved.variables[name] - value).max() for name, value in start.variables.items() if "kernel" in name]
    assert 0 < max(moved) < 0.05
    kernels = [{name for name in each.variables if name.endswith("kernel")} for each in (saved, start)]
    assert kernels[0] == kernels[1]
    assert (folder / "checkpoint.pt").read_bytes() == checkpoint_file(run).read_bytes()
    model = f"{folder.name}.onnx"
    assert (folder / "original" / model).read_bytes() == (FOLDER / run / model).read_bytes()


def test_init_path_takes_a_pt_file_and_poca_takes_the_actor_of_ppo(play, uncompiled):
    changes = {"max_steps": 400, "time_horizon": 16, "init_path": str(checkpoint_file("ppo")), "trainer_type": "poca"}
    played = play("hybrid", changes=changes)
    assert played.reward(after=0) > reward_of("ppo") - 0.08
    # The name that configs give for "the newest" also finds what tf-trainers saved.
    saved = open_checkpoint(played.folder / "Hybrid" / "checkpoint.pt")
    assert saved.step < 2000 and saved.trainer == "poca" and saved.architecture.branch_bias
