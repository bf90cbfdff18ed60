import json

import attrs
import numpy as np
import pytest

from tf_trainers.errors import CheckpointError
from tf_trainers.graph.tensorflow import tf
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.saving.keeping import TRAINER
from tf_trainers.saving.loading import open_checkpoint
from tf_trainers.saving.model_saver import SavedState, TFModelSaver
from tf_trainers.saving.stems import stems_in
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
