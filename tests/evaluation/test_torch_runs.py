"""`export`, `evaluate` and `inspect` on runs that ML-Agents 1.1.0 made."""

import json

import numpy as np
import pytest

from tests.torch_runs import FOLDER, TORCH_RUNS, copy_run
from tf_trainers import sandbox
from tf_trainers.cli.main import main
from tf_trainers.errors import CheckpointError
from tf_trainers.evaluation import evaluate

pytestmark = pytest.mark.usefixtures("uncompiled")


def rewards(path, run):
    command = sandbox.command("--game", TORCH_RUNS[run], "--protocol", "1.5.0", "--package", "3.0.0")
    return evaluate(path, episodes=16, command=command, seed=3, deterministic=True).scores[0].rewards


@pytest.mark.parametrize("run", ["memory", "goal"])
def test_a_pt_file_plays_as_its_own_model_and_as_its_export_do(run, tmp_path):
    folder = copy_run(run, tmp_path)
    played = rewards(folder / "checkpoint.pt", run)
    assert np.mean(played) > np.load(FOLDER / run / "answers.npz")["reward"] - 0.08
    main(["export", str(folder / "checkpoint.pt"), "--unity-package", "3.0.0", "--out", str(tmp_path / "new.onnx")])
    assert rewards(tmp_path / "new.onnx", run) == rewards(folder.with_suffix(".onnx"), run) == played


def test_another_game_is_refused_with_both_descriptions():
    with pytest.raises(CheckpointError, match=r"trained on 7 vector observations, 2 continuous .* game has 37 vector"):
        rewards(FOLDER / "ppo" / "Hybrid", "memory")


def test_inspect_describes_a_run_and_a_file(tmp_path, capsys):
    folder = copy_run("goal", tmp_path)
    main(["inspect", str(folder.parent), "--json"])
    facts = json.loads(capsys.readouterr().out)["behaviors"]["Goal"]
    assert (facts["era"], facts["trainer"], facts["hidden_layers"]) == ("ML-Agents 0.26 to 1.1", "ppo", [8, 8])
    assert facts["observations"] == {"0": [3], "1": [2]} and list(facts["models"]) == ["Goal.onnx"]
    assert facts["goal_signals"] == [1]
    main(["inspect", str(folder / "checkpoint.pt")])
    assert f"step: {facts['step']:,}\n" in capsys.readouterr().out
