import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tf_trainers.errors import CheckpointError, GameError
from tf_trainers.results import RunFolder
from tf_trainers.settings import TrainerSettings
from tf_trainers.stats import Timers


def train(options, weights=b"first"):
    with RunFolder(options) as folder:
        folder.write_configuration(options, {})
        (folder.behavior_folder("B") / "B-10.ckpt.index").write_bytes(weights)
        folder.write_status({"B": {"elo": 1200}}, {})
        folder.write_timers(Timers())
    return folder


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_existing_run_needs_a_flag_and_a_missing_one_cannot_resume(options):
    with pytest.raises(CheckpointError, match="nothing to resume"):
        train(options(resume=True))
    assert not train(options()).resuming
    with pytest.raises(CheckpointError, match=r"--resume.*--force"):
        train(options())
    assert train(options(resume=True, force=True)).resuming


def test_auto_resume_starts_then_resumes(options):
    assert [train(options(auto_resume=True)).resuming for _ in range(2)] == [False, True]


@pytest.mark.parametrize("flags", [{"force": True}, {"flat": True}])
def test_starting_again_keeps_each_old_run_whole(options, flags):
    path = train(options()).path
    first = contents(path)
    train(options(**flags), b"second")
    with RunFolder(options(**flags)) as folder:
        assert contents(path) == {}
        assert (folder.after_move(path / "B") / "B-10.ckpt.index").read_bytes() == b"second"
        assert folder.after_move(path.with_name("R2")) == path.with_name("R2")
    assert contents(path.with_name("R.old-1")) == first


def test_a_failed_start_blocks_nothing_and_loses_nothing(options):
    with RunFolder(options()) as folder:
        folder.write_configuration(options(), {})
        folder.behavior_folder("B")
    with RunFolder(options(auto_resume=True)) as folder:
        assert not folder.resuming
        assert not folder.path.with_name("R.old-1").exists()
        (folder.behavior_folder("B") / "events.out.tfevents.1").write_text("graphs")
    train(options())
    assert (folder.path.with_name("R.old-1") / "B/events.out.tfevents.1").read_text() == "graphs"


def test_a_run_id_is_held_until_its_process_dies(options):
    script = """
import sys
from tf_trainers.results import RunFolder
from tf_trainers.settings import CheckpointSettings, RunOptions
with RunFolder(RunOptions(checkpoint_settings=CheckpointSettings(run_id="R", results_dir=sys.argv[1]))):
    print("held", flush=True)
    sys.stdin.read()
"""
    command = [sys.executable, "-c", script, options().checkpoint_settings.results_dir]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as other:
        assert other.stdout.readline() == "held\n"
        with pytest.raises(CheckpointError, match="is training the run 'R'"):
            train(options(force=True))
        other.kill()
        other.wait()
    with RunFolder(options()), pytest.raises(CheckpointError, match="is training the run 'R'"):
        train(options())


@pytest.mark.parametrize("flags", [{"resume": True}, {"force": True}])
def test_inference_beside_training_changes_nothing_that_training_wrote(options, flags):
    path = train(options()).path
    before = contents(path)
    watching = options(inference=True, **flags)
    with RunFolder(options(resume=True)), RunFolder(watching) as folder:
        folder.write_configuration(watching, {"Other": TrainerSettings()})
        folder.write_status({}, {"size": 3})
        folder.write_timers(Timers())
        assert not folder.behavior_folder("Other").exists()
        assert folder.stats_writers() == []
    (folder.logs / "timers.json").unlink()
    assert contents(path) == before


def test_a_results_folder_that_cannot_be_made_is_named(options, tmp_path):
    (tmp_path / "results").write_text("a file")
    with pytest.raises(CheckpointError, match="--results-dir"):
        train(options())


def test_names_that_differ_in_case_are_refused_only_where_they_would_clash(options):
    with RunFolder(options()) as folder:
        if not (folder.path / "RUN_LOGS").exists():
            assert folder.behavior_folder("Bot") != folder.behavior_folder("bot")
            (folder.path / "RUN_LOGS").mkdir()  # As Windows and macOS would have it.
        assert folder.file_name("Bot") == "Bot"
        with pytest.raises(GameError, match="letter case"):
            folder.file_name("bot")


def test_a_name_that_the_locale_cannot_spell_is_refused_with_a_remedy(options, monkeypatch):
    with RunFolder(options()) as folder, monkeypatch.context() as patch:
        patch.setattr("os.fsencode", lambda name: name.encode("latin-1"))
        assert folder.file_name("Jäger") == "Jäger"
        with pytest.raises(GameError, match=r"latin-1.*PYTHONUTF8"):
            folder.file_name("猎人")


def test_the_configuration_has_the_seed_and_the_settings_really_used(options):
    run = options()
    run.env_settings.seed = 4321
    with RunFolder(run) as folder:
        folder.write_configuration(run, {"Jäger": TrainerSettings(max_steps=77)})
    saved = yaml.safe_load((folder.path / "configuration.yaml").read_text())
    assert (saved["env_settings"]["seed"], saved["behaviors"]["Jäger"]["max_steps"]) == (4321, 77)


def test_status_has_the_original_layout(options):
    with RunFolder(options()) as folder:
        folder.write_status({"B": {"elo": np.float32(1200.5)}}, {"size": 2, "B": 1})
        status = folder.read_status()
    assert status == json.loads((folder.logs / "training_status.json").read_text())
    assert status.pop("metadata")["stats_format_version"] == "0.3.0"
    assert status == {"B": {"elo": 1200.5, "lesson_num": 1}, "size": {"lesson_num": 2}}


@pytest.mark.parametrize(
    "damage", [None, b"", b'{"B": {', b"[]", b'{"metadata": 3}', b"\xff\0", b"[" * 10**5], ids=range(7)
)
def test_damaged_status_gives_a_warning(options, caplog, damage):
    with RunFolder(options()) as folder:
        if damage is not None:
            (folder.logs / "training_status.json").write_bytes(damage)
        assert folder.read_status() == {}
    assert "training_status.json" in caplog.text


def test_a_migrated_run_needs_no_status(options, caplog):
    with RunFolder(options()) as folder:
        (folder.logs / "origin.json").write_text('{"folder": "old-0"}')
        assert folder.read_status() == {}
        folder.write_status({}, {"size": 2})
        assert folder.read_status()["size"] == {"lesson_num": 2}
    assert not caplog.text


@settings(max_examples=50, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.integers(0, 120), st.integers(0, 20), st.binary(max_size=3))
def test_any_damage_to_status_gives_entries_or_none(options, start, length, patch):
    folder = train(options(auto_resume=True))
    path = folder.logs / "training_status.json"
    whole = path.read_bytes()
    path.write_bytes(whole[:start] + patch + whole[start + length :])
    assert all(isinstance(entry, dict) for entry in folder.read_status().values())


@pytest.mark.parametrize(
    ("initialize_from", "init_path", "expected"),
    [
        (None, None, None),
        (None, "other/B", "other/B"),
        ("first", None, "results/first/B"),
        ("first", "other/B", "results/first/B"),
        ("first", "B-500.pt", "results/first/B/B-500.pt"),
        ("first", "other/B/B-500.pt", "other/B/B-500.pt"),
    ],
)
def test_init_path_and_initialize_from_meet_as_in_their_era(initialize_from, init_path, expected, options):
    folder = RunFolder(options(results_dir="results", initialize_from=initialize_from))
    assert folder.first_weights("B", init_path) == (expected and str(Path(expected)))


@pytest.mark.parametrize("inner", ["R/a", "R/a/b"])
@pytest.mark.parametrize("flags", [{}, {"force": True}, {"auto_resume": True}])
def test_a_run_leaves_alone_one_that_trains_inside_its_folder(options, inner, flags):
    with RunFolder(options(run_id=inner)) as folder:
        (draft := folder.path / ".B.onnx.draft").touch()
        with pytest.raises(CheckpointError, match=f"is training the run '{inner}'"):
            train(options(**flags))
        assert draft.exists()
    train(options(**flags))


def test_runs_may_start_inside_one_that_trains_but_not_in_its_behaviors_folders(options):
    path = train(options()).path
    with RunFolder(options(resume=True)), RunFolder(options(run_id="R/a")):
        train(options(run_id="R/b"))
        assert train(options(run_id="R/b", resume=True)).resuming
        with pytest.raises(CheckpointError, match="is training the run 'R'"):
            train(options(run_id="R/B", force=True))
    assert (path / "B/B-10.ckpt.index").read_bytes() == b"first"


def test_inference_under_a_used_run_id_plays_another_run_or_is_told_how_to_name_weights(options):
    path = train(options()).path
    before = contents(path)
    with RunFolder(options(inference=True, initialize_from="other")) as folder:
        assert not folder.resuming
        assert folder.first_weights("B", None) == str(path.parent / "other/B")
    assert contents(path) == before
    with pytest.raises(CheckpointError, match="--resume to play it") as refusal, RunFolder(options(inference=True)):
        pass
    assert "--force" not in str(refusal.value)
