"""A checkpoint's models are written while the games play on."""

import json
import threading
from contextlib import closing

import pytest

from tf_trainers.errors import ExportError
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.saving.export import Exporter
from tf_trainers.saving.model_saver import TFModelSaver
from tf_trainers.saving.stems import stems_in
from tf_trainers.settings import NetworkSettings, TrainerSettings
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec
from tf_trainers.trainers.rl_trainer import RLTrainer

SPEC = BehaviorSpec((SensorSpec((3,)),), ActionSpec(2))
SETTINGS = TrainerSettings(keep_checkpoints=1, network_settings=NetworkSettings(hidden_units=4, num_layers=1))


def start(folder, saver_class=TFModelSaver):
    saver = saver_class(SETTINGS, folder / "Bot")
    saver.register(TFPolicy(Architecture.from_settings(SETTINGS.network_settings, SPEC), seed=0))
    saver.initialize_or_load()
    return closing(saver)


@pytest.fixture
def gate(monkeypatch):
    """No model is written until it is set."""
    gate, write = threading.Event(), Exporter.write

    def wait_and_write(*arguments):
        assert gate.wait(60)
        write(*arguments)

    monkeypatch.setattr(Exporter, "write", wait_and_write)
    return gate


def test_the_model_has_the_checkpoints_weights_although_learning_went_on(tmp_path, gate):
    with start(tmp_path / "later") as saver:
        saver.save_during_play("Bot", 1)
        assert saver.is_publishing
        assert [stem.step for stem in stems_in(saver.model_path)] == [1]
        saver.policy.load_weights({"policy/log_std": [1, 1]})
        gate.set()
    with start(tmp_path / "at-once") as saver:
        saver.save_checkpoint("Bot", 1)
    assert (tmp_path / "later/Bot.onnx").read_bytes() == (tmp_path / "at-once/Bot.onnx").read_bytes()


def test_the_next_save_waits_for_the_last_ones_models(tmp_path, gate):
    with start(tmp_path) as saver:
        saver.save_during_play("Bot", 1)
        seen = []
        threading.Timer(0.3, lambda: (seen.extend(stems_in(saver.model_path)), gate.set())).start()
        saver.save_during_play("Bot", 2)
        assert [stem.step for stem in seen] == [1]
        assert [record["steps"] for record in saver.status()["checkpoints"]] == [2]
        assert [path.name for path in saver.model_path.glob("*.onnx")] == ["Bot-2.onnx"]


def test_a_failed_export_is_reported_and_the_next_one_works(tmp_path, monkeypatch, caplog):
    def fail(*arguments):
        raise ExportError("No room.")

    with start(tmp_path) as saver:
        with monkeypatch.context() as patch:
            patch.setattr(Exporter, "write", fail)
            saver.save_during_play("Bot", 1)
            saver.status()
        assert "No room. The checkpoint is safe" in caplog.text
        saver.save_during_play("Bot", 2)
    assert (tmp_path / "Bot.onnx").exists()


def test_a_subclass_finds_the_model_when_its_hook_returns(tmp_path):
    uploaded = []

    class Uploader(TFModelSaver):
        def save_checkpoint(self, behavior_name, step):
            stem = super().save_checkpoint(behavior_name, step)
            uploaded.append((tmp_path / "Bot.onnx").exists())
            return stem

    with start(tmp_path, Uploader) as saver:
        saver.save_during_play("Bot", 1)
        assert uploaded == [True]


def test_the_game_plays_during_an_export_and_the_status_follows_it(play, tmp_path, monkeypatch, gate, uncompiled):
    status, act, listed = tmp_path / "results/run/run_logs/training_status.json", RLTrainer.act, []

    def watch(trainer, *arguments):
        if status.exists():
            listed.append((trainer.step, json.loads(status.read_text())["Pick"]["final_checkpoint"]["steps"]))
        if trainer.step > 1400:
            gate.set()
            trainer.status()
        return act(trainer, *arguments)

    monkeypatch.setattr(RLTrainer, "act", watch)
    play("pick", changes={"max_steps": 1900, "checkpoint_interval": 1000, "summary_freq": 100})
    step, saved = listed[0]
    assert 1000 <= saved < 1400 < step


def test_one_behaviors_slow_export_holds_up_no_other(play, monkeypatch, uncompiled):
    gate, write, act, in_time = threading.Event(), Exporter.write, RLTrainer.act, []

    def slow_for_pick(exporter, weights, kind, path, *arguments):
        if path.name.startswith("Pick"):
            in_time.append(gate.wait(20))
        write(exporter, weights, kind, path, *arguments)

    def open_gate_after_recalls_export(trainer, *arguments):
        if trainer.behavior_name == "Recall" and trainer.saves and not trainer.is_publishing:
            ticks.append(trainer.step)
        if len(ticks) > 5:
            gate.set()
        return act(trainer, *arguments)

    def await_recalls_export(trainer, advance=RLTrainer.advance):
        episodes = advance(trainer)
        if trainer.behavior_name == "Recall":
            trainer.status()
        return episodes

    ticks = []
    monkeypatch.setattr(Exporter, "write", slow_for_pick)
    monkeypatch.setattr(RLTrainer, "act", open_gate_after_recalls_export)
    monkeypatch.setattr(RLTrainer, "advance", await_recalls_export)
    small = {"network_settings": {"hidden_units": 4}, "time_horizon": 4, "summary_freq": 100}
    pick, recall = ({"max_steps": 1900, "checkpoint_interval": interval} | small for interval in (1000, 1400))
    play("pick,recall", "--agents 10", config={"behaviors": {"Pick": pick, "Recall": recall}})
    assert in_time and all(in_time)
