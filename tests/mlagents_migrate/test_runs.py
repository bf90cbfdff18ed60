import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from mlagents_migrate import runs
from tests.old_runs import copy_run
from tf_trainers.saving.export.model_file import read_model
from tf_trainers.stats import events, read_curve, tags


def add_history(folder):
    events.EventFile(folder).write(7, [events.scalar(tags.REWARD, 2)])


def add_run(project, name, behavior="A_B"):
    project.add(f"models/{name}/{behavior}/model-5.cptk.index", f"weights of {name}")


def files(project):
    return sorted(
        path.relative_to(project.path).as_posix()
        for path in project.snapshot()
        if ".mlagents-migrate" not in path.parts
    )


def test_a_run_moves_with_its_history_and_gets_a_model(project):
    folder = copy_run("0.8-imitation", project.path)
    add_history(project.path / "summaries/old-0_Balance")
    project.add("summaries/old-0_Balance.csv", "Steps\n7\n")
    project.add("models/old-0/Balance.onnx", "an earlier export")
    project.add("Game/Packages/manifest.json", '{"dependencies": {"com.unity.ml-agents": "3.0.0"}}')
    before = project.snapshot()
    assert b"Move summaries/old-0_Balance.csv to results/old/Balance.csv" in project.run()[1]
    assert project.run("--check")[0] == 1
    assert project.snapshot() == before

    assert project.migrate()["notes"] == []
    assert not Counter(before.values()) - Counter(project.snapshot().values())
    assert not folder.parent.parent.exists()
    assert not (project.path / "summaries").exists()
    assert read_curve(project.path / "results/old/Balance") == [(7, 2)]
    assert read_model(project.path / "results/old/Balance.onnx").inputs["vector_observation"] == (8,)


def test_a_moved_run_still_counts_ticks_in_a_newer_game(project, play):
    [index] = copy_run("0.10-continuous-lstm", project.path).glob("*.index")
    ticks = int(index.name.partition("-")[2].partition(".")[0])
    report = project.migrate("--unity-package", "3.0")
    assert "--sensors" in report["notes"][0]["reason"]
    run = play("balance", run_id="old", resume=True, changes={"max_steps": 1})
    assert ticks * 12 <= run.results["Balance"].step < ticks * 12 + 100


def test_each_brain_of_a_shared_graph_gets_its_history_and_its_model(project):
    copy_run("0.5-two-brains", project.path)
    for name in "old-0_Pick", "old-0_Balance", "old-0_again-0_Pick":
        add_history(project.path / "summaries" / name)
    project.migrate("--unity-package", "1.0")
    assert read_model(project.path / "results/old/Pick.onnx").kind.has_branches
    assert not read_model(project.path / "results/old/Balance.onnx").kind.has_branches
    assert read_curve(project.path / "results/old/Pick") == [(7, 2)]
    assert [folder.name for folder in (project.path / "summaries").iterdir()] == ["old-0_again-0_Pick"]


def test_runs_with_similar_names_stay_apart_and_others_files_stay_put(project):
    for name in "many-0", "many-1", "twin", "twin-0", "taken-0":
        add_run(project, name)
        project.add(f"summaries/{name}_A_B/events", name)
    project.add("results/taken/configuration.yaml", "")
    foreign = ["models/classifier/model-5.ckpt.index", "Assets/models/run/model-5.cptk.index"]
    for name in foreign:
        project.add(name, "weights")
    report = project.migrate()
    for name in "many-0", "many-1", "twin", "twin-0":
        assert project.read(f"results/{name}/A_B/events") == name
    assert {*foreign, "models/taken-0/A_B/model-5.cptk.index", "summaries/taken-0_A_B/events"} <= {*files(project)}
    assert any("results/taken exists" in note["reason"] for note in report["notes"])


@pytest.mark.parametrize("moves_done", range(3))
def test_an_interrupted_move_is_finished_by_the_next_run(moves_done, project, monkeypatch):
    add_run(project, "old-0")
    project.add("summaries/old-0_A_B/events", "events")
    project.add("summaries/old-0_timers.json", "{}")
    move, allowed = runs._move, iter(range(moves_done))

    def interrupted(source, target):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        move(source, target)

    with monkeypatch.context() as patches:
        patches.setattr(runs, "_move", interrupted)
        assert project.run("--write")[0] == 130
    project.migrate()
    expected = ["A_B/events", "A_B/model-5.cptk.index", "run_logs/origin.json", "run_logs/timers.json"]
    assert files(project) == [Path("results/old", name).as_posix() for name in expected]


def test_a_preview_loads_no_tensorflow(project):
    copy_run("0.8-imitation", project.path)
    command = [sys.executable, "-X", "importtime", "-m", "mlagents_migrate", project.path, "--unity-package", "2.0"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Export Balance for package 2.0" in done.stdout
    assert " tensorflow\n" not in done.stderr
