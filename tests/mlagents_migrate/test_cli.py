import codecs
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TARGET = ("--unity-package", "2.0")
OLD = "using MLAgents;\n// café\nclass A : Agent\n{\n\tpublic override void CollectObservations() { IsDone(); }\n}"
NEW = OLD.replace("MLAgents;", "Unity.MLAgents;\nusing Unity.MLAgents.Sensors;").replace(
    "s()", "s(VectorSensor sensor)"
)
OLD_PYTHON = "# café\nfrom mlagents.trainers.ppo.optimizer import PPOOptimizer\n"


def test_a_preview_touches_nothing_and_check_tells(project):
    project.add("A.cs", OLD)
    before = project.snapshot()
    status, output = project.run(*TARGET)
    assert (status, project.run("--check", *TARGET)[0], project.snapshot()) == (0, 1, before)
    assert b"+using Unity.MLAgents;\n" in output
    assert b"A.cs:5: IsDone no longer exists." in output


def test_writing_keeps_the_original_and_reports_the_new_lines(project):
    project.add("Assets/A.cs", OLD)
    report = project.migrate(*TARGET)
    backup = Path(report["backup"])
    assert (backup / "Assets/A.cs").read_bytes() == OLD.encode()
    assert "Assets/A.cs:6: IsDone" in (backup / "report.txt").read_text()
    assert project.run("--check", *TARGET)[0] == 0


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_diff_applies(project):
    project.add("A.cs", codecs.BOM_UTF8 + OLD.replace("\n", "\r\n").encode())
    diff = project.preview(*TARGET)["changes"][0]["diff"].encode()
    subprocess.run(["git", "-c", "core.autocrlf=false", "apply"], input=diff, cwd=project.path, check=True)
    assert project.preview(*TARGET)["changes"] == []


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encoding_and_line_endings_are_kept(project, encoding, newline):
    cases = {"A.cs": (OLD, NEW), "a.py": (OLD_PYTHON, OLD_PYTHON.replace("optimizer ", "optimizer_tf "))}
    for name, (old, _) in cases.items():
        project.add(name, old.replace("\n", newline).encode(encoding))
    project.migrate(*TARGET)
    for name, (_, new) in cases.items():
        assert (project.path / name).read_bytes() == new.replace("\n", newline).encode(encoding)


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_permissions_are_kept_and_honoured(project):
    script, locked = project.add("a.py", OLD_PYTHON), project.add("b.py", OLD_PYTHON)
    script.chmod(0o750)
    locked.chmod(0o444)
    status, output = project.run("--write")
    assert (status, script.stat().st_mode & 0o777, locked.read_bytes()) == (2, 0o750, OLD_PYTHON.encode())
    assert b"b.py: it is read-only" in output


def test_an_interruption_leaves_every_file_whole(project, monkeypatch):
    paths = [project.add(f"{name}.py", OLD_PYTHON) for name in "ab"]
    replace = os.replace

    def interrupt_the_second(draft, path):
        if path == paths[1]:
            raise KeyboardInterrupt
        replace(draft, path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", interrupt_the_second)
        assert project.run("--write")[0] == 130
    assert "optimizer_tf" in project.read("a.py")
    assert project.read("b.py") == OLD_PYTHON
    assert sorted(path.name for path in project.path.iterdir()) == [".mlagents-migrate", "a.py", "b.py"]
    assert [change["file"] for change in project.migrate()["changes"]] == ["b.py"]


def test_files_that_do_not_parse_are_named_and_the_rest_go_on(project):
    broken = {"B.cs": "class B { void (", "b.py": "def (:", "b.ipynb": "{", "b.yaml": "behaviors:\n\t- a"}
    for name, content in {"A.cs": OLD, **broken}.items():
        project.add(name, content)
    report = project.migrate(*TARGET)
    assert {skipped["file"] for skipped in report["skipped"]} == set(broken)
    assert project.read("A.cs") == NEW


def test_toolkits_and_generated_folders_are_left_alone(project):
    for folder in (
        "Library/PackageCache",
        "Assets/ML-Agents/Scripts",
        "Packages/com.unity.ml-agents",
        "Assets/Library",
    ):
        project.add(f"{folder}/A.cs", OLD)
    for folder in ("env/lib/site-packages", "mlagents/trainers"):
        project.add(f"{folder}/a.py", OLD_PYTHON)
    assert [change["file"] for change in project.preview(*TARGET)["changes"]] == ["Assets/Library/A.cs"]


def test_the_target_comes_from_the_manifest_or_is_asked_for(project):
    project.add("Game/Assets/A.cs", OLD)
    report = project.preview()
    assert (report["changes"], "--unity-package" in report["skipped"][0]["reason"]) == ([], True)
    project.add("Game/Packages/manifest.json", '\ufeff{"dependencies": {"com.unity.ml-agents": "file:../../kit"}}')
    project.add("kit/package.json", '{"version": "2.3.0-exp.3"}')
    project.migrate()
    assert project.read("Game/Assets/A.cs") == NEW


@pytest.mark.parametrize("flags", [("--from", "0.99"), ("--unity-package", "0.9"), ("--agents", 0), ("--actions", "x")])
def test_bad_flags_are_refused(project, flags):
    with pytest.raises(SystemExit, match="2"):
        project.run(*flags)


def test_it_runs_as_a_module_without_tensorflow(project):
    project.add("a.yaml", "default:\n  trainer: ppo\n  threaded: true\n")
    command = [sys.executable, "-X", "importtime", "-m", "mlagents_migrate", project.path, "--check"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "+default_settings:" in result.stdout) == (1, True)
    assert " tensorflow\n" not in result.stderr


@pytest.mark.parametrize(
    ("name", "content", "status"),
    [
        ("a.yaml", "default:\n  trainer: ppo\n  max_steps: 5\n  gamma: 0.9\n", 1),
        ("A.cs", OLD, 1),
        ("a.py", "import mlagents\nprint 'old'", 1),
        ("a.py", "print 'another tool'", 0),
    ],
)
def test_check_fails_on_a_skipped_file_unless_it_is_unrelated(project, name, content, status):
    project.add(name, content)
    found, output = project.run("--check")
    assert (found, project.run()[0]) == (status, 0)
    assert output.endswith(b"Nothing to change, apart from what was skipped.\n")
