import numpy as np
import pytest

from tf_trainers.results import RunFolder, publish
from tf_trainers.specs import GameInfo
from tf_trainers.stats import StatsReporter, read_curve
from tf_trainers.stats.tags import REWARD


def run(options, root, steps, sdk=10, **flags):
    with RunFolder(options) as folder:
        reporter = StatsReporter("B", folder.stats_writers())
        for step in steps:
            reporter.add_stats(REWARD, np.ones(1))
            reporter.write_stats(step)
            (folder.path / "B.nn").write_text("w" * step)
            publish(folder, "R", GameInfo(f"API-{sdk}", (0, sdk, 0)), ["B"], root, **flags)


@pytest.mark.parametrize(
    ("sdk", "model", "events", "table"),
    [
        (4, "R/B.nn", "R", "R_B.csv"),
        (6, "R-0/B.nn", "R-0_B", "R-0_B.csv"),
        (7, "R/B.nn", "R-0_B", "R-0_B.csv"),
        (13, "R-0/B.nn", "R-0_B", "R-0_B.csv"),
        (14, "R/B.nn", "R_B", "R_B.csv"),
    ],
)
def test_each_era_finds_the_latest_results_under_its_names(options, tmp_path, sdk, model, events, table):
    run(options(flat=True), tmp_path, [1, 2], sdk)
    assert (tmp_path / "models" / model).read_text() == "ww"
    assert read_curve(tmp_path / "summaries" / events) == [(1, 1), (2, 1)]
    assert (tmp_path / "summaries" / table).read_bytes() == (tmp_path / "results/R/B.csv").read_bytes()


def test_a_resume_adds_to_its_copies_and_a_new_run_keeps_them_aside(options, tmp_path):
    run(options(flat=True), tmp_path, [1])
    run(options(flat=True, resume=True), tmp_path, [2])
    assert not list(tmp_path.rglob("*.old-*"))
    run(options(flat=True), tmp_path, [3])
    assert {path.parent.name: path.read_text() for path in tmp_path.glob("models/*/B.nn")} == {
        "R-0.old-1": "ww",
        "R-0": "www",
    }
    assert read_curve(tmp_path / "summaries/R-0_B.old-1") == [(1, 1), (2, 1)]
    assert read_curve(tmp_path / "summaries/R-0_B") == [(3, 1)]


def test_one_of_several_runs_gets_no_second_index(options, tmp_path):
    run(options(flat=True), tmp_path, [1], indexed=True)
    assert (tmp_path / "models/R/B.nn").exists()


def test_inference_publishes_nothing(options, tmp_path):
    run(options(flat=True, inference=True), tmp_path, [1])
    assert [path.name for path in tmp_path.iterdir()] == ["results"]


def test_a_failure_to_publish_only_warns(options, tmp_path, caplog):
    (tmp_path / "models").write_text("a file")
    run(options(flat=True), tmp_path, [1])
    assert "Could not update" in caplog.text
