import errno
import json
import os
import shutil
from pathlib import Path

import attrs
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tf_trainers.errors import CheckpointError, ExportError
from tf_trainers.file_names import MANIFEST
from tf_trainers.files import clear_debris
from tf_trainers.graph.tensorflow import tf
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.saving.base_saver import SavedState
from tf_trainers.saving.importing import GameScale
from tf_trainers.saving.keeping import TRAINER
from tf_trainers.saving.loading import open_checkpoint
from tf_trainers.saving.model_saver import TFModelSaver
from tf_trainers.saving.stems import PARTS, stems_in
from tf_trainers.settings import NetworkSettings, TrainerSettings
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec

SPEC = BehaviorSpec((SensorSpec((3,)),), ActionSpec(2))
SETTINGS = TrainerSettings(keep_checkpoints=2, network_settings=NetworkSettings(hidden_units=4, num_layers=1))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(TFModelSaver, "export", lambda *arguments: None)  # It has tests of its own.
    return tmp_path / "Bot é.v2"


def start(folder, load=False, settings=SETTINGS, spec=SPEC, extra=None):
    saver, state = TFModelSaver(settings, folder, load), {}
    policy = TFPolicy(Architecture.from_settings(settings.network_settings, spec), seed=0)
    saver.register(policy)
    if extra:
        with policy.session.building():
            policy.session.add_variable(extra, np.ones(2, np.float32))
    saver.register(SavedState(TRAINER, lambda: state, state.update))
    saver.initialize_or_load()
    return saver, state


def save(saver, step):
    saver.policy.load_weights({"policy/log_std": [step, step]})
    saver.save_checkpoint("Bot", step)


def marker(saver):
    return saver.policy.get_weights()["policy/log_std"][0]


def test_weights_states_and_a_64_bit_step_come_back(folder):
    saver, state = start(folder)
    state.update(reward=1.5, pool=np.arange(3))
    save(saver, 2**33)
    resumed, restored = start(folder, load=True)
    assert resumed.source.step == marker(resumed) == 2**33
    np.testing.assert_equal(restored, state)
    assert tf.train.load_variable(tf.train.latest_checkpoint(str(folder)), "global_step") == 2**33


def test_the_best_checkpoint_outlives_rotation_and_can_start_a_new_run(folder):
    saver, state = start(folder)
    for step, state["reward"] in enumerate([1.0, 9.0, None, 3.0, 2.0], 1):
        save(saver, step)
    assert [stem.step for stem in stems_in(folder)] == [4, 5]
    assert saver.status()["best_checkpoint"]["reward"] == 9
    for source in (folder / "best", folder / "best" / "Bot é.v2-2.ckpt"):
        new, fresh_state = start(folder.parent / "other", settings=attrs.evolve(SETTINGS, init_path=str(source)))
        assert (marker(new), new.resumed, fresh_state) == (2, False, {})


def test_the_best_is_of_the_hardest_lesson_and_under_self_play_of_the_highest_rating(folder):
    saver, state = start(folder)
    course, ghost = {}, {}
    saver.register(SavedState("curriculum", lambda: {"height": course}, None))
    saver.register(SavedState("self_play", lambda: ghost, None))
    history = [(0, 1300, 9.0), (1, 1250, 0.0), (1, 1240, 5.0)]
    for step, (course["lesson_num"], ghost["elo"], state["reward"]) in enumerate(history, 1):
        save(saver, step)
    assert [stem.step for stem in stems_in(folder / "best")] == [2]


def test_a_timed_save_takes_no_place_in_the_rotation_and_is_resumed_from(folder):
    saver, _ = start(folder)
    save(saver, 1)
    saver.autosave("Bot", 2)
    saver.autosave("Bot", 3)
    assert [stem.step for stem in (*stems_in(folder), *stems_in(folder / "autosave"))] == [1, 3]
    assert open_checkpoint(folder).step == 3


@pytest.mark.parametrize("suffix", [".ckpt.json", ".ckpt.index", ".ckpt.data-00000-of-00001", ".ckpt.npz"])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(folder, suffix, caplog):
    saver, state = start(folder)
    state["pool"] = np.arange(3)
    save(saver, 1)
    save(saver, 2)
    file = stems_in(folder)[-1].file(suffix)
    file.write_bytes(file.read_bytes()[:-9] + bytes(3))
    assert open_checkpoint(folder).step == 1
    assert "damaged" in caplog.text


def test_a_newer_format_is_refused_rather_than_skipped(folder):
    saver, _ = start(folder)
    save(saver, 1)
    save(saver, 2)
    stems_in(folder)[-1].file(".ckpt.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(CheckpointError, match="Upgrade"):
        open_checkpoint(folder)


def test_what_was_added_starts_fresh_and_a_mismatch_is_named(folder, caplog):
    caplog.set_level("INFO")
    save(start(folder)[0], 7)
    assert marker(start(folder, load=True, extra="curiosity/kernel")[0]) == 7
    assert "starting fresh: curiosity" in caplog.text

    wider = BehaviorSpec((SensorSpec((5,)),), SPEC.actions)
    mismatch = r"hidden_0/kernel has shape \(3, 4\) in the checkpoint and \(5, 4\) here"
    with pytest.raises(CheckpointError, match=mismatch):
        start(folder, load=True, spec=wider)
    caplog.clear()
    new, _ = start(folder.parent / "other", settings=attrs.evolve(SETTINGS, init_path=str(folder)), spec=wider)
    assert marker(new) == 7
    assert mismatch.replace("\\", "") in caplog.text
    assert "Not in the checkpoint" not in caplog.text
    assert "All networks were loaded" not in caplog.text


def save_again(saver, step, value):
    saver.policy.load_weights({"policy/log_std": [value, value]})
    saver.save_checkpoint("Bot", step)


def test_weights_changed_at_the_same_step_are_saved_and_unchanged_ones_left_alone(folder):
    saver, _ = start(folder)
    save(saver, 1)
    index = stems_in(folder)[0].file(".ckpt.index")
    inode = index.stat().st_ino
    save(saver, 1)
    assert index.stat().st_ino == inode
    save_again(saver, 1, 5)
    assert marker(start(folder, load=True)[0]) == 5
    assert not stems_in(folder / "autosave")


@pytest.mark.parametrize("first", ["autosave", "save_checkpoint"])
def test_a_timed_save_keeps_weights_changed_at_the_same_step(folder, first):
    saver, _ = start(folder)
    getattr(saver, first)("Bot", 1)
    saver.policy.load_weights({"policy/log_std": [5, 5]})
    saver.autosave("Bot", 1)
    assert marker(start(folder, load=True)[0]) == 5


def test_a_kill_at_any_point_of_a_second_save_leaves_the_old_weights_or_the_new(folder, monkeypatch):
    saver, _ = start(folder)
    save(saver, 1)
    replace, killed = os.replace, []

    def copy_and_replace(*paths):
        killed.append(shutil.copytree(folder, folder.parent / str(len(killed)) / folder.name))
        replace(*paths)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", copy_and_replace)
        save_again(saver, 1, 5)
    for copy in killed:
        clear_debris(copy)
    markers = [open_checkpoint(copy).variables["policy/log_std"][0] for copy in killed]
    assert markers == sorted(markers)
    assert set(markers) == {1, 5}


def export_name(saver, stem, behavior_name):
    Path(f"{stem}.onnx").write_text(Path(stem).name)


def fail_to_export(*arguments):
    raise ExportError("No room.")


@pytest.mark.parametrize("had_best", [True, False])
def test_a_failed_export_leaves_the_best_its_model_and_a_resume_makes_up_for_it(folder, monkeypatch, had_best):
    def best_models():
        return [file.read_text() for file in folder.glob("best/*.onnx")]

    saver, state = start(folder)
    monkeypatch.setattr(TFModelSaver, "export", export_name)
    if had_best:
        state["reward"] = 1.0
        save(saver, 1)
    monkeypatch.setattr(TFModelSaver, "export", fail_to_export)
    state["reward"] = 2.0
    with pytest.raises(ExportError):
        save(saver, 2)
    assert best_models() == ["Bot é.v2-1"] * had_best
    assert [stem.step for stem in stems_in(folder / "best")] == [1 if had_best else 2]
    monkeypatch.setattr(TFModelSaver, "export", export_name)
    start(folder, load=True)[0].finish_last_save("Bot")
    assert best_models() == ["Bot é.v2-2"]


@pytest.mark.parametrize("own_export", [False, True])
def test_a_resume_supplies_the_models_of_older_checkpoints_from_their_own_weights(folder, monkeypatch, own_export):
    saver, state = start(folder)
    for step, state["reward"] in enumerate([9.0, 1.0, 2.0], 1):
        saver.policy.load_weights({"policy/mu/bias": [step, step]})
        save(saver, step)
    if not own_export:
        monkeypatch.undo()
    start(folder, load=True)[0].finish_last_save("Bot")
    if own_export:
        assert not list(folder.rglob("*.onnx"))
        return
    for step, place in (1, folder / "best"), (2, folder):
        weights = map(numpy_helper.to_array, onnx.load(place / f"{folder.name}-{step}.onnx").graph.initializer)
        assert any(each.ravel().tolist() == [step, step] for each in weights if each.dtype == np.float32)


def test_damaged_checkpoints_that_a_resume_passed_over_are_set_aside_and_evict_no_sound_one(folder):
    saver, state = start(folder)
    for step, state["reward"] in (200, 1.0), (400, 2.0):
        save(saver, step)
    for place in folder, folder / "best":
        stems_in(place)[-1].file(".ckpt.index").write_bytes(b"")
    resumed, state = start(folder, load=True)
    resumed.finish_last_save("Bot")
    state["reward"] = 0.0
    save(resumed, 500)
    assert [record["steps"] for record in resumed.status()["checkpoints"]] == [200, 500]
    assert resumed.status()["best_checkpoint"]["steps"] == 200
    assert [stem.step for place in ("damaged", "damaged/best") for stem in stems_in(folder / place)] == [400, 400]


def refuse_to_read(monkeypatch, file, code):
    """Until `monkeypatch` is undone."""

    def guarded(real_open):
        def open_file(path, *arguments, **options):
            if str(path) == str(file):
                raise OSError(code, os.strerror(code), str(file))
            return real_open(path, *arguments, **options)

        return open_file

    for name in "builtins.open", "io.open":
        monkeypatch.setattr(name, guarded(open))


@pytest.mark.parametrize("code", [errno.EIO, errno.EACCES])
@pytest.mark.parametrize("suffix", [MANIFEST, *PARTS])
def test_a_passing_read_error_stops_a_resume_and_loses_no_step(folder, monkeypatch, suffix, code):
    saver, state = start(folder)
    state["pool"] = np.arange(3)
    save(saver, 200)
    save(saver, 400)
    with monkeypatch.context() as passing, pytest.raises(CheckpointError, match=f"{os.strerror(code)}.*Try again"):
        refuse_to_read(passing, stems_in(folder)[-1].file(suffix), code)
        start(folder, load=True)
    assert marker(start(folder, load=True)[0]) == 400


@pytest.mark.skipif(os.name == "nt", reason="A link takes special rights there.")
@pytest.mark.parametrize(("link", "opened"), [("autosave", ""), ("best", ""), ("Bot-9.ckpt.json", "Bot-9.ckpt")])
def test_what_cannot_be_looked_into_does_not_count_as_absent(folder, link, opened):
    save(start(folder)[0], 1)
    shutil.rmtree(folder / link, ignore_errors=True)
    (folder / link).symlink_to(link)
    with pytest.raises(CheckpointError, match="Try again"):
        open_checkpoint(folder / opened)


def test_a_passing_read_error_does_not_cost_the_best_checkpoint(folder, monkeypatch):
    saver, state = start(folder)
    state["reward"] = 9.0
    save(saver, 1)
    state["reward"] = 1.0
    with monkeypatch.context() as passing, pytest.raises(ExportError):
        refuse_to_read(passing, stems_in(folder / "best")[0].file(MANIFEST), errno.EIO)
        save(saver, 2)
    save(saver, 3)
    assert [stem.step for stem in stems_in(folder / "best")] == [1]


def test_a_version_that_damage_has_raised_counts_as_damage(folder):
    saver, _ = start(folder)
    save(saver, 1)
    save(saver, 2)
    manifest = stems_in(folder)[-1].file(MANIFEST)
    manifest.write_text(manifest.read_text().replace('"format_version": 1', '"format_version": 9'))
    assert marker(start(folder, load=True)[0]) == 1


def test_a_best_checkpoint_of_a_newer_format_is_not_deleted(folder):
    saver, state = start(folder)
    state["reward"] = 9.0
    save(saver, 1)
    stems_in(folder / "best")[0].file(MANIFEST).write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ExportError, match="newer tf-trainers"):
        save(saver, 2)
    assert [stem.step for place in (folder / "best", folder) for stem in stems_in(place)] == [1, 1, 2]


def test_a_policy_that_only_plays_keeps_the_network_that_it_was_trained_with(folder):
    save(start(folder)[0], 7)
    wider = NetworkSettings(hidden_units=8, num_layers=2)
    saver = TFModelSaver(attrs.evolve(SETTINGS, init_path=str(folder), network_settings=wider), folder.parent / "other")
    configured = Architecture.from_settings(wider, SPEC)
    assert saver.choose_architecture(configured, GameScale(), training=False).actor == saver.source.architecture.actor
    assert saver.choose_architecture(configured, GameScale(), training=True) == configured


def test_the_status_leaves_out_a_damaged_checkpoint_that_a_resume_stepped_back_from(folder):
    saver, _ = start(folder)
    save(saver, 200)
    save(saver, 400)
    stems_in(folder)[-1].file(".ckpt.index").write_bytes(b"")
    resumed, _ = start(folder, load=True)
    assert resumed.status()["final_checkpoint"]["steps"] == 200
    save(resumed, 300)
    assert [record["steps"] for record in resumed.status()["checkpoints"]] == [200, 300]
    assert resumed.status()["final_checkpoint"]["steps"] == 300
