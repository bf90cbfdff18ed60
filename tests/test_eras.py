"""Old games with the configs and command lines of their time."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from tf_trainers import sandbox
from tf_trainers.cli import learn
from tf_trainers.saving.loading import open_checkpoint

SMALL = {"max_steps": 400, "time_horizon": 8, "network_settings": {"hidden_units": 8, "num_layers": 1}}
EVERY_ALGORITHM = {
    "Balance": SMALL | {"trainer_type": "sac", "hyperparameters": {"batch_size": 16, "steps_per_update": 20}},
    "Signal": SMALL | {"trainer_type": "ppo", "hyperparameters": {"batch_size": 64, "buffer_size": 128}},
    "Duel": SMALL | {"trainer_type": "ppo", "hyperparameters": {"batch_size": 64, "buffer_size": 128}, "self_play": {}},
}


@pytest.mark.parametrize("protocol", ["API-4", "API-13", "0.15.0"])
def test_every_algorithm_trains_in_one_old_game(play, uncompiled, protocol):
    run = play("balance,signal,duel", f"--protocol {protocol}", config={"behaviors": EVERY_ALGORITHM})
    for name in EVERY_ALGORITHM:
        checkpoint = open_checkpoint(run.folder / name)
        assert checkpoint.step >= 400
        biases = [value for key, value in checkpoint.variables.items() if re.fullmatch("policy/.*/bias", key)]
        assert np.concatenate(biases).any()  # They start at 0.
        assert (run.folder / f"{name}.nn").exists()


def test_a_command_line_of_2019_counts_ticks_changes_lessons_and_publishes(tmp_path, monkeypatch, uncompiled, capsys):
    monkeypatch.chdir(tmp_path)
    Path("short.yaml").write_text(
        "default: {trainer: ppo, batch_size: 256, buffer_size: 512, max_steps: 2e2, time_horizon: 1000}"
    )
    lessons = {"measure": "progress", "thresholds": [0.25], "min_lesson_length": 5, "parameters": {"height": [1, 2]}}
    Path("curricula").mkdir()
    Path("curricula/Balance.json").write_text(json.dumps(lessons))
    sandbox.build("game", "--protocol", "API-10", "--report", tmp_path / "report")
    command = "short.yaml --env=game --curriculum=curricula --sampler=None --run-id=old --save-freq=100 --train"
    learn.main(shlex.split(command))

    (report,) = (json.loads(file.read_text()) for file in Path("report").glob("*.json"))
    assert not report["breaches"]
    assert report["steps"] == 201 * 12
    assert report["parameters"] == [[0, "height", 1], [51 * 12, "height", 2]]
    assert "read as by ML-Agents 0.10" in capsys.readouterr().out
    model = Path("models/old-0/Balance.nn").read_bytes()
    assert Path("summaries/old-0_Balance.csv").read_text().startswith("Steps,")
    assert list(Path("summaries/old-0_Balance").glob("events.out.*"))

    learn.main(shlex.split(command))
    assert Path("models/old-0.old-1/Balance.nn").read_bytes() == model
    assert Path("results/old.old-1/Balance.nn").read_bytes() == model
    assert Path("models/old-0/Balance.nn").exists()
