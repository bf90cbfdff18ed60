import shutil

import numpy as np
import pytest

from tests.old_runs import FOLDER, behavior_folder, copy_run
from tf_trainers import exporting
from tf_trainers.cli.main import main
from tf_trainers.saving.export.check import random_inputs
from tf_trainers.saving.export.model_file import read_model
from tf_trainers.saving.export.runner import OnnxPolicy
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec

RECALL, BALANCE = behavior_folder("0.14-discrete-lstm"), behavior_folder("0.23-sac")


def export(path, package, out, *flags):
    main(["export", str(path), "--unity-package", package, "--out", str(out), *flags])
    return out


def refusal(*arguments):
    with pytest.raises(SystemExit) as stop:
        export(*arguments)
    assert not arguments[2].exists()
    return str(stop.value)


def test_an_unknown_split_gives_version_2_and_a_given_one_the_same_policy_as_version_3(tmp_path):
    camera = behavior_folder("0.20-camera")
    joined = export(camera.parent, "3.0.0", tmp_path / "joined.onnx")
    split = export(camera, "v3", tmp_path / "split.ONNX", "--sensors", "1, Camera, 1")
    assert read_model(joined).inputs.keys() == {"vector_observation", "visual_observation_0", "action_masks"}
    assert read_model(split).inputs == {"obs_0": (1,), "obs_1": (20, 20, 3), "obs_2": (1,), "action_masks": (2,)}

    spec = BehaviorSpec(tuple(map(SensorSpec, [(1,), (20, 20, 3), (1,)])), ActionSpec(branches=(2,)))
    obs, allowed = random_inputs(spec, 9, np.random.default_rng(0))
    inputs = obs, allowed | True, np.empty((9, 0)), np.empty((9, 0))
    model = OnnxPolicy(split, spec, expose_logits=True)
    logits = model.run(*inputs)[model.logit_names[0]]
    np.testing.assert_allclose(OnnxPolicy(joined, spec).run(*inputs)["action"], logits, atol=1e-4)


def test_memory_needs_the_split_from_package_2_and_a_nn_file_before(tmp_path):
    assert "sizes that add up to 37" in refusal(RECALL, "3.0.0", tmp_path / "a.onnx")
    assert "does not fit" in refusal(RECALL, "3.0.0", tmp_path / "a.onnx", "--sensors", "36")
    assert refusal(RECALL, "1.0.8", tmp_path / "a.onnx").endswith("from package 2.0 on. Export a .nn file.")
    assert refusal(RECALL, "3.0.0", tmp_path / "a.nn").endswith("Export a .onnx file.")
    assert "obs_1" in read_model(export(RECALL, "3.0.0", tmp_path / "a.onnx", "--sensors", "36,1")).inputs
    assert read_model(export(RECALL, "1.0.8", tmp_path / "folder") / "Recall.nn").carries_memory


def test_a_new_folder_may_be_named_after_a_version(tmp_path):
    assert (export(BALANCE, "3.0.0", tmp_path / "models-3.0") / "Balance.onnx").is_file()
    assert "must end in" in refusal(BALANCE, "3.0.0", tmp_path / "model.pb")


def test_a_script_that_gives_a_python_release_for_the_package_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"0\.30\.0 is a Python release"):
        exporting.export(BALANCE, (0, 30, 0), tmp_path)


def test_several_behaviors_need_a_name_or_a_folder_and_a_damaged_one_stops_no_other(tmp_path):
    run = tmp_path / "run"
    shutil.copytree(BALANCE, run / "Balance")
    (run / "Absent").mkdir()
    (run / "Absent/frozen_graph_def.pb").write_bytes(b"damaged")
    assert "Absent, Balance. Choose one with --behavior" in refusal(run, "2.0.1", tmp_path / "a.onnx")
    assert "no behavior 'Other'" in refusal(run, "2.0.1", tmp_path / "a.onnx", "--behavior", "Other")
    with pytest.raises(SystemExit, match=r"Absent.frozen_graph_def\.pb is damaged"):
        export(run, "2.0.1", tmp_path / "all")
    assert [file.name for file in (tmp_path / "all").iterdir()] == ["Balance.onnx"]


def test_one_brain_of_a_shared_graph_is_exported_and_the_file_in_its_way_is_kept(tmp_path):
    folder, out = copy_run("0.5-two-brains", tmp_path), tmp_path / "Pick.nn"
    assert "Balance, Pick" in refusal(folder, "0.13", out)
    out.write_bytes(b"the only copy")
    for _ in range(2):
        export(folder, "0.13", out, "--behavior", "Pick")
    assert read_model(out).kind.has_branches
    assert [file.read_bytes() for file in tmp_path.glob("Pick.nn.*")] == [b"the only copy"]


@pytest.mark.parametrize(
    ("path", "out", "cause"),
    [
        (FOLDER / "absent", "a.onnx", "There is no file or folder"),
        (FOLDER / "README.md", "a.onnx", "README.md is neither"),
        (FOLDER, "a.onnx", "holds no checkpoint"),
        (BALANCE, "a.zip", "must end in .onnx or .nn"),
    ],
)
def test_a_wrong_path_is_named(path, out, cause, tmp_path):
    assert cause in refusal(path, "3.0.0", tmp_path / out)


@pytest.mark.parametrize("flags", [("latest",), ("0.20.0",), ("3.0", "--sensors", "3x4")])
def test_a_wrong_flag_is_quoted(flags, tmp_path, capsys):
    with pytest.raises(SystemExit):
        export(BALANCE, flags[0], tmp_path / "a.onnx", *flags[1:])
    assert flags[-1] in capsys.readouterr().err
