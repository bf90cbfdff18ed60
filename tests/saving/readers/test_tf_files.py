"""Finding an old checkpoint wherever it has been moved to, and saying what is wrong with one."""

import os
import shutil

import numpy as np
import pytest

from tests.old_runs import OLD_RUNS, behavior_folder, copy_run
from tf_trainers.errors import CheckpointError
from tf_trainers.graph.images import feature_count, image_features
from tf_trainers.graph.layers import Weights, width
from tf_trainers.graph.session import Session
from tf_trainers.graph.tensorflow import tf, v1
from tf_trainers.policy.networks import placeholder
from tf_trainers.saving.export import export_model
from tf_trainers.saving.loading import open_checkpoint
from tf_trainers.saving.readers.tf_names import convert_variables, put_gail_cameras_first
from tf_trainers.settings import EncoderType
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec


@pytest.fixture
def folder(tmp_path):
    """With the same checkpoint at steps 5, 700 and 9000."""
    folder = copy_run("0.8-imitation", tmp_path / "[moved] é")
    for file in list(folder.glob("model-*")):
        for step in 5, 700, 9000:
            shutil.copyfile(file, folder / f"model-{step}.{file.name.partition('.')[2]}")
        file.unlink()
    return folder


@pytest.mark.parametrize(
    ("run", "era", "trainer", "split_is_known"),
    [
        ("0.5-two-brains", "ML-Agents 0.4 to 0.5", "ppo", False),
        ("0.8-imitation", "ML-Agents 0.6 to 0.12", "imitation", False),
        ("0.14-discrete-lstm", "ML-Agents 0.9 to 0.14", "ppo", False),
        ("0.14-sac-lstm", "ML-Agents 0.10 to 0.14", "sac", False),
        ("0.23-sac", "ML-Agents 0.23", "sac", False),
    ],
)
def test_it_says_where_it_came_from(run, era, trainer, split_is_known):
    checkpoint = open_checkpoint(behavior_folder(run), OLD_RUNS[run])
    assert (checkpoint.era, checkpoint.trainer, checkpoint.split_is_known) == (era, trainer, split_is_known)


@pytest.mark.parametrize(
    ("pointer", "taken"),
    [
        (None, 9000),
        (b"\0\xff", 9000),
        (b'model_checkpoint_path: "model-12345.cptk"\n', 9000),
        (b'model_checkpoint_path: "model-700.cptk"\r\nall_model_checkpoint_paths: "model-5.cptk"\r\n', 700),
        (b'model_checkpoint_path: "/home/somebody/models/old-0/Balance/model-700.cptk"\n', 700),
        (rb'model_checkpoint_path: "C:\\Users\\Zo\303\253\\models\\old-0\\Balance\\model-700.cptk"', 700),
    ],
)
def test_a_pointer_counts_if_it_names_a_checkpoint_that_is_there(folder, pointer, taken):
    (folder / "checkpoint").write_bytes(pointer) if pointer else (folder / "checkpoint").unlink()
    assert open_checkpoint(folder).source == folder / f"model-{taken}.cptk"


@pytest.mark.parametrize("suffix", ["", ".cptk", ".cptk.index", ".cptk.meta", ".cptk.data-00000-of-00001"])
def test_any_file_of_a_checkpoint_names_it(folder, suffix):
    assert open_checkpoint(folder / f"model-700{suffix}").source == folder / "model-700.cptk"
    assert open_checkpoint(folder / f"model-701{suffix}") is None


@pytest.mark.skipif(os.name == "nt", reason="A link takes special rights there.")
def test_a_graph_file_that_cannot_be_read_is_not_passed_over(folder):
    (meta := folder / "model-9000.cptk.meta").unlink(missing_ok=True)
    meta.symlink_to(meta.name)
    with pytest.raises(CheckpointError, match="Try again"):
        open_checkpoint(folder)


def test_damage_falls_back_to_earlier_checkpoints_and_then_to_the_frozen_graph(folder, caplog):
    for step, next_best in (9000, "model-700.cptk"), (700, "model-5.cptk"), (5, "frozen_graph_def.pb"):
        data = folder / f"model-{step}.cptk.data-00000-of-00001"
        data.write_bytes(data.read_bytes()[::-1])
        assert open_checkpoint(folder).source.name == next_best
        assert f"model-{step}.cptk is damaged" in caplog.text
    (folder / "frozen_graph_def.pb").write_bytes(b"\xff" * 100)
    with pytest.raises(CheckpointError, match=r"model-9000\.cptk is damaged"):
        open_checkpoint(folder)


@pytest.mark.parametrize("name", ["graph.pb", "level.bytes", "notes.txt", "Balance.nn", "model-1.cptk.index"])
@pytest.mark.parametrize("content", [b"", b"version https://git-lfs.github.com/spec/v1\n"])
def test_a_foreign_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(CheckpointError, match=name.removesuffix(".index")):
        open_checkpoint(tmp_path / name)


def test_another_programs_checkpoint_is_named(tmp_path):
    with tf.Graph().as_default(), v1.Session() as session:
        session.run(v1.Variable(np.ones((2, 2)), name="dense/kernel").initializer)
        v1.train.Saver().save(session, str(tmp_path / "mnist-3.ckpt"))
    with pytest.raises(CheckpointError, match=r"mnist-3\.ckpt holds no weights of an ML-Agents policy"):
        open_checkpoint(tmp_path)


def test_our_own_frozen_graph_is_not_taken_for_the_originals(tmp_path):
    checkpoint = open_checkpoint(behavior_folder("0.23-sac"))
    export_model(checkpoint.architecture, checkpoint.variables, (2, 0, 0), tmp_path / "model", tmp_path)
    with pytest.raises(CheckpointError, match="exported by tf-trainers"):
        open_checkpoint(tmp_path)


def test_brains_that_share_a_file_are_picked_by_name():
    folder = behavior_folder("0.5-two-brains")
    assert open_checkpoint(folder, "Balance").architecture.spec.actions == ActionSpec(continuous=2)
    assert open_checkpoint(folder, "Pick").architecture.spec.actions == ActionSpec(branches=(4, 3))
    for name in None, "Other":
        with pytest.raises(CheckpointError, match="holds the brains Balance, Pick"):
            open_checkpoint(folder, name)


def test_camera_sizes_come_from_a_graph_of_the_same_networks_or_from_the_game(tmp_path):
    folder = copy_run("0.20-camera", tmp_path)
    assert [sensor.shape for sensor in open_checkpoint(folder).architecture.spec.sensors] == [(20, 20, 3), (2,)]
    shutil.copy(behavior_folder("0.23-sac") / "frozen_graph_def.pb", folder)
    with pytest.raises(CheckpointError, match="size of its cameras"):
        open_checkpoint(folder)
    game = BehaviorSpec((SensorSpec((2,)), SensorSpec((20, 20, 3))), ActionSpec(branches=(2,)))
    assert open_checkpoint(folder, game=game).architecture.spec.sensors[0].shape == (20, 20, 3)


@pytest.mark.parametrize("encoder", EncoderType)
def test_feature_count_agrees_with_the_encoder(encoder):
    session = Session()
    with session.building():
        features = image_features(Weights(session), placeholder(45, 58, 2), encoder)
    assert feature_count((45, 58, 2), encoder) == width(features)


def test_layers_without_a_name_are_told_apart_by_their_order():
    """Discrete PPO of 0.8 with curiosity: two branches, the value head, then the inverse and the forward model."""
    old = {"dense/kernel": np.ones((8, 3)), "dense_1/kernel": np.ones((8, 1))}
    for number, units in enumerate([1, 256, 3, 1, 256, 16], 2):
        old |= {f"dense_{number}/kernel": np.ones((number, units)), f"dense_{number}/bias": np.ones(units)}
    old["stream_0_visual_obs_encoder/flat_encoding/stream_0_visual_obs_encoder/hidden_0/kernel"] = np.ones((9, 2))
    rows = {
        name.removesuffix("/kernel"): len(v) for name, v in convert_variables(old, False).items() if "kernel" in name
    }
    assert rows == {
        "policy/dense": 8,
        "policy/dense_1": 8,
        "critic/extrinsic_value": 2,
        "curiosity/inverse/hidden": 3,
        "curiosity/inverse/branch_0": 4,
        "curiosity/inverse/branch_1": 5,
        "curiosity/forward/hidden": 6,
        "curiosity/forward/features": 7,
        "curiosity/main_graph_0_encoder0/flat_encoding/main_graph_0_encoder0/hidden_0": 9,
    }


def test_the_discriminators_inputs_are_put_in_todays_order():
    camera = "optimizer//gail_stream_0_visual_obs_encoder/flat_encoding/gail_stream_0_visual_obs_encoder/hidden_0/bias"
    old = {"optimizer//GAIL_model/gail_d_hidden_1/kernel": np.arange(6)[:, None], camera: np.ones(3)}
    variables = convert_variables(old, False)
    put_gail_cameras_first(variables, vector_size=2)
    assert variables["GAIL_model/gail_d_hidden_1/kernel"].ravel().tolist() == [2, 3, 4, 0, 1, 5]
