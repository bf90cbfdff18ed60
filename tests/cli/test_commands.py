"""The commands as processes, the way people run them."""

import signal
import subprocess
import sys

import pytest

from tf_trainers import sandbox
from tf_trainers.cli import learn, main
from tf_trainers.errors import UserError
from tf_trainers.saving.loading import open_checkpoint

LEARN = [sys.executable, "-m", "tf_trainers.cli.learn"]
CONFIG = "behaviors: {Pick: {max_steps: %s, summary_freq: 400}}"


@pytest.mark.parametrize("module", ["learn", "main"])
def test_help_does_not_load_tensorflow(module):
    command = [sys.executable, "-X", "importtime", "-m", f"tf_trainers.cli.{module}", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "usage:" in done.stdout
    assert "argparse" in done.stderr
    assert "tensorflow" not in done.stderr


def test_a_mistake_in_the_config_is_one_message_before_any_game_starts(tmp_path):
    (tmp_path / "bad.yaml").write_text("behaviors:\n  Pick:\n    max_step: 5\n")
    done = subprocess.run([*LEARN, "bad.yaml", "--env", "absent"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    (message,) = done.stderr.splitlines()
    assert all(part in message for part in ("[ERROR]", "bad.yaml", "max_step", "max_steps"))
    assert not (tmp_path / "results").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="a test cannot press Ctrl+C there")
def test_ctrl_c_pressed_again_and_again_saves_and_exports_with_no_noise(tmp_path, monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL", raising=False)
    (tmp_path / "config.yaml").write_text(CONFIG % "1e9")
    game = sandbox.build(tmp_path / "game", "--game", "pick")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*LEARN, "config.yaml", "--env", game], cwd=tmp_path, **pipes) as trainer:
        next(line for line in trainer.stdout if "Step: 800" in line)
        trainer.send_signal(signal.SIGINT)
        next(line for line in trainer.stdout if "interrupted" in line)
        trainer.send_signal(signal.SIGINT)
        assert "Exported" in trainer.stdout.read()
        assert trainer.stderr.read() == ""
    assert trainer.returncode == 0
    assert (tmp_path / "results/ppo/Pick.onnx").exists()
    assert open_checkpoint(tmp_path / "results/ppo/Pick").step >= 800


def test_several_runs_and_running_ones_configuration_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config.yaml").write_text(CONFIG % 400)
    game = sandbox.build(tmp_path / "game", "--game", "pick")
    learn.main(["config.yaml", "--env", str(game), "--num-runs", "2", "--run-id", "many"])
    assert [open_checkpoint(tmp_path / f"results/many-{run}/Pick").step for run in (0, 1)] == [400, 400]

    experiment = tmp_path / "experiment.yaml"
    experiment.write_text((tmp_path / "results/many-1/configuration.yaml").read_text().replace("many-1", "again"))
    learn.run_experiment([str(experiment)])
    assert (tmp_path / "results/again/Pick.onnx").exists()


def test_the_demo_shows_rewards_and_keeps_its_settings_in_the_run(tmp_path, monkeypatch, capsys, uncompiled):
    (tmp_path / "short.yaml").write_text(CONFIG % 400)
    monkeypatch.setattr(sandbox, "config_path", lambda game: tmp_path / "short.yaml")
    main.main(["demo", "--game", "pick", "--results-dir", str(tmp_path)])
    printed = capsys.readouterr().out
    assert "Mean Reward" in printed and "batch_size" not in printed
    assert "batch_size" in (tmp_path / "demo-pick/configuration.yaml").read_text()


@pytest.mark.parametrize("command", [learn.main, learn.run_experiment])
@pytest.mark.parametrize(("debug", "ending"), [(False, SystemExit), (True, UserError)])
def test_debug_in_a_config_lets_the_traceback_through(tmp_path, monkeypatch, command, debug, ending):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config.yaml").write_text(f"debug: {debug}\nenv_settings: {{env_path: missing}}\n" + CONFIG % 400)
    with pytest.raises(ending, match="missing"):
        command(["config.yaml"])
