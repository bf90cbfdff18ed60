import json
import subprocess
import sys

import pytest

from tests.old_runs import behavior_folder, copy_run
from tf_trainers import sandbox
from tf_trainers.cli.main import main
from tf_trainers.errors import CheckpointError, ExportError, GameError
from tf_trainers.evaluation import evaluate
from tf_trainers.exporting import export

BALANCE = behavior_folder("0.23-sac")


def game(name, *options):
    return sandbox.command("--game", name, "--protocol", "1.5.0", "--package", "3.0.0", *options)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return export(BALANCE, (3, 0, 0), tmp_path_factory.mktemp("models"))[0]


def test_a_checkpoint_and_its_export_play_the_same_episodes_as_the_game_counts_them(model, tmp_path):
    def rewards(path, *options):
        result = evaluate(path, episodes=12, command=game("balance", *options), seed=3, deterministic=True)
        assert result.complete
        return result.scores[0].rewards

    run = copy_run("0.23-sac", tmp_path / "old").parent
    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "old").rglob("*")}
    played = rewards(run, "--report", tmp_path / "report")
    assert before == {path: path.stat().st_mtime_ns for path in (tmp_path / "old").rglob("*")}
    assert len(played) == 12
    assert rewards(model) == pytest.approx(played, abs=1e-3)
    [report] = (json.loads(file.read_text()) for file in (tmp_path / "report").glob("*.json"))
    counted = [total for _, total in report["episodes"]["Balance"]]
    assert all(min(abs(reward - total) for total in counted) < 1e-3 for reward in played)


def test_the_command_prints_only_json_and_needs_no_tensorflow_for_a_model(model):
    flags = ["--game", "balance", "--episodes", "5", "--json", "--num-envs", "2", "--env-args", "--teams", "2"]
    command = [sys.executable, "-X", "importtime", "-m", "tf_trainers.cli.main", "evaluate", model, *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    scores = json.loads(done.stdout)["scores"]
    assert [(score["behavior"], score["team"], len(score["rewards"])) for score in scores] == [
        ("Balance", 0, 5),
        ("Balance", 1, 5),
    ]
    assert "onnxruntime" in done.stderr
    assert " tensorflow\n" not in done.stderr


def test_a_game_that_keeps_quitting_gives_a_table_that_is_marked_as_partial(model, capsys):
    flags = ["--game", "balance", "--max-lifetime-restarts", "0", "--env-args", "--quit-after", "24"]
    with pytest.raises(SystemExit, match="1"):
        main(["evaluate", str(model), *flags])
    table, logs = capsys.readouterr()
    assert table.split()[:5] == ["Behavior", "Team", "Episodes", "Mean", "reward"]
    assert "Too few episodes" in logs


def test_the_game_gets_the_lesson_that_the_run_reached(model, tmp_path):
    (tmp_path / "Balance.onnx").write_bytes(model.read_bytes())
    lessons = [
        {"name": "easy", "value": 1, "completion_criteria": {"behavior": "Balance"}},
        {"name": "hard", "value": 7},
    ]
    config = {"environment_parameters": {"wind": {"curriculum": lessons}}}
    (tmp_path / "configuration.yaml").write_text(json.dumps(config))
    (tmp_path / "run_logs").mkdir()
    (tmp_path / "run_logs/training_status.json").write_text('{"wind": {"lesson_num": 1}}')
    evaluate(tmp_path, episodes=1, command=game("balance", "--report", tmp_path / "report"))
    [report] = (json.loads(file.read_text()) for file in (tmp_path / "report").glob("*.json"))
    assert report["parameters"] == [[0, "wind", 7]]


def test_each_brain_of_a_shared_graph_plays_its_own_behavior():
    scores = evaluate(behavior_folder("0.5-two-brains"), episodes=2, command=game("balance,pick")).scores
    assert [(score.team.name, len(score.rewards)) for score in scores] == [("Balance", 2), ("Pick", 2)]


def test_what_cannot_play_is_named(model, tmp_path):
    with pytest.raises(GameError, match=r"behavior 'Pick'.* only for Balance"):
        evaluate(model, command=game("balance,pick"))
    with pytest.raises(CheckpointError, match=r"trained on 8 vector observations.* game has 7 vector"):
        evaluate(BALANCE, command=game("pick"))
    with pytest.raises(GameError, match="'Other' has not appeared in the game, which has: Balance"):
        evaluate(model, behavior="Other", episodes=1, command=game("balance"))
    (tmp_path / "old.nn").touch()
    with pytest.raises(ExportError, match=r"old\.nn runs only inside Unity"):
        evaluate(tmp_path / "old.nn", command=game("balance"))


def test_a_config_need_not_name_the_game_that_it_wants_several_of(model, tmp_path):
    (config := tmp_path / "config.yaml").write_text("env_settings: {num_envs: 4}")
    assert evaluate(model, episodes=1, config=config, command=game("balance")).complete
