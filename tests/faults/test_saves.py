"""Saves that are cut short, and disks that fill up."""

import errno
import json
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from tf_trainers.errors import CheckpointError, ConfigError
from tf_trainers.experience.replay import Experience, ReplayBuffer
from tf_trainers.experience.replay_file import ReplayFile
from tf_trainers.files import clear_debris
from tf_trainers.results import RunFolder
from tf_trainers.saving import model_saver
from tf_trainers.saving.loading import open_checkpoint
from tf_trainers.saving.stems import Stem, stems_in
from tf_trainers.settings.loading import build_options
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec
from tf_trainers.stats import CSVWriter, StatsReporter, TensorboardWriter, read_curve, tags

pytestmark = pytest.mark.usefixtures("uncompiled")
SMALL = {"max_steps": 600, "checkpoint_interval": 200, "network_settings": {"hidden_units": 4, "num_layers": 1}}


class Killed(BaseException):
    """No handler cleans up after this."""


@contextmanager
def disk_full_at(size):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def test_a_kill_in_the_first_save_leaves_a_run_that_starts_afresh(tmp_path):
    stem = Stem(tmp_path / "R/B/B-5")
    with pytest.raises(Killed), stem.completed_by(b"{}"):
        stem.file(".ckpt.index").touch()
        raise Killed
    (tmp_path / "R/B/.drafts").mkdir()
    (tmp_path / "R/B/.drafts/B-5.ckpt.index").touch()
    (tmp_path / "R/.B.onnx.draft").touch()

    def options(**flags):
        return build_options(
            {"behaviors": {}}, {"checkpoint_settings": {"run_id": "R", "results_dir": str(tmp_path), **flags}}
        )

    with pytest.raises(CheckpointError, match="Previous data"), RunFolder(options(inference=True)):
        pass
    assert stem.file(".ckpt.index").exists()  # A watcher may be looking at a save that is under way.
    with RunFolder(options(auto_resume=True)) as folder:
        assert not folder.resuming
    assert not [path for path in folder.path.rglob("*") if path.is_file()]


def test_a_half_deleted_checkpoint_is_cleared_and_the_originals_files_are_not(tmp_path, monkeypatch):
    others = {"B-50.ckpt.json", "B-50.ckpt.index", "B-4.ckpt.index", "B-4.ckpt.meta"}
    for name in (*others, "B-5.ckpt.json", "B-5.ckpt.index", "B-5.onnx"):
        (tmp_path / name).touch()

    def die(*arguments, **options):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Path, "unlink", die)
        Stem(tmp_path / "B-5").delete()
    assert [stem.step for stem in stems_in(tmp_path)] == [50]
    clear_debris(tmp_path)
    assert names_in(tmp_path) == others


def test_a_full_disk_leaves_a_gap_in_the_statistics_and_one_warning(tmp_path, caplog):
    reporter = StatsReporter("B", [TensorboardWriter(tmp_path), CSVWriter(tmp_path)])

    def summary(step):
        reporter.add_stat(tags.REWARD, step)
        reporter.write_stats(step)

    summary(1)
    for step, file in (2, next((tmp_path / "B").iterdir())), (3, tmp_path / "B.csv"):
        with disk_full_at(file.stat().st_size + 3):  # Room for the start of a record.
            summary(step)
    summary(4)
    assert read_curve(tmp_path / "B") == [(1, 1), (4, 4)]
    assert (tmp_path / "B.csv").read_text().splitlines()[1:] == ["1,1.0", "2,2.0", "4,4.0"]
    assert [("tfevents" in line, "B.csv" in line) for line in caplog.messages] == [(True, False), (False, True)]


@pytest.mark.parametrize("size", [100, 3000, 20_000])
def test_a_full_disk_keeps_the_last_replay_file(tmp_path, caplog, size):
    spec = BehaviorSpec((SensorSpec((20,)),), ActionSpec(1))
    new = Experience.zeros(spec, 501)
    new.steps.acted[:-1], new.steps.obs[0][:] = True, np.random.default_rng(0).random((501, 20))
    buffer = ReplayBuffer(new, 1000, 1, 1000)
    buffer.add(new)
    file = ReplayFile(tmp_path, spec, buffer)
    file.save(1)
    saved = file.path.read_bytes()
    with disk_full_at(size):
        file.save(2)
    assert "could not be saved" in caplog.text
    assert (names_in(tmp_path), file.path.read_bytes()) == ({file.path.name}, saved)


def test_training_outlasts_a_full_disk_and_its_weights_are_rescued(play, tmp_path, monkeypatch, capsys):
    completed_by = Stem.completed_by

    def full(stem, manifest):
        if tmp_path / "results" in stem.path.parents:
            raise OSError(errno.ENOSPC, "No space left on device")
        return completed_by(stem, manifest)

    monkeypatch.setattr(Stem, "completed_by", full)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(CheckpointError, match=r"No space left.*Move those files"):
        play("pick", changes=SMALL)
    assert capsys.readouterr().out.count("Training goes on") == 2
    (rescue,) = tmp_path.glob("tf-trainers-rescue-*")
    assert open_checkpoint(rescue).step >= 600


def test_a_resume_finishes_the_last_save_and_waits_for_a_late_behavior(play, monkeypatch):
    config = {"behaviors": {"Pick": SMALL | {"max_steps": 400}, "Recall": SMALL | {"max_steps": 100}}}
    with monkeypatch.context() as patch:
        patch.setattr(model_saver.TFModelSaver, "export", lambda *arguments: None)
        first = play("pick,recall", config=config)
    folder = first.folder
    shutil.rmtree(folder / "Pick/best")
    seen = []

    def export(self, stem, behavior_name):
        seen.append(json.loads((folder / "run_logs/training_status.json").read_text()))
        Path(f"{stem}.onnx").write_text(Path(stem).name)

    monkeypatch.setattr(model_saver.TFModelSaver, "export", export)
    monkeypatch.setattr(model_saver.TFModelSaver, "save_checkpoint", lambda *arguments: "")
    config["behaviors"]["Recall"]["max_steps"] = first.results["Recall"].step + 1
    resumed = play("pick,recall", "--late 400", config=config, resume=True)
    assert resumed.results["Recall"].new_steps > 0
    assert (folder / "Pick.onnx").read_text() == f"Pick-{first.results['Pick'].step}"
    assert stems_in(folder / "Pick/best")
    assert [set(status) for status in seen] == [{"Pick", "Recall", "metadata"}] * 2


@pytest.mark.parametrize(
    ("changes", "remedy"),
    [
        ({"hyperparameters": {"buffer_size": 10**12}, "max_steps": 10**13}, "Lower buffer_size"),
        ({"network_settings": {"hidden_units": 10**7}}, "Lower hidden_units"),
        ({"network_settings": {"num_layers": 10**9}}, "Lower hidden_units, num_layers"),
    ],
)
def test_what_cannot_fit_in_memory_is_refused_at_the_start(play, changes, remedy):
    with pytest.raises(ConfigError, match=rf"needs [\d,.]+ GB.*{remedy}"):
        play("pick", changes=changes)
