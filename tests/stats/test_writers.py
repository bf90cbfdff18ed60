import csv
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.tensorflow_stub import errors
from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import PyRecordReader_New

from tf_trainers.stats import (
    Aggregation,
    ConsoleWriter,
    CSVWriter,
    StatsPropertyType,
    StatsReporter,
    TensorboardWriter,
    console_logging,
    plot_learning_curve,
    read_curve,
)
from tf_trainers.stats.tags import ELO, GROUP_REWARD, IS_TRAINING, REWARD


def write(writer, summaries, name="B"):
    reporter = StatsReporter(name, [writer])
    for step, values in summaries.items():
        for tag, value in values.items():
            reporter.add_stats(tag, np.array(value))
        reporter.write_stats(step)


def read_with_tensorboard(folder):
    (path,) = folder.iterdir()
    reader = PyRecordReader_New(str(path))  # It verifies the checksums.
    while True:
        try:
            reader.GetNext()
        except errors.OutOfRangeError:
            return
        yield Event.FromString(reader.record())


@pytest.mark.parametrize(
    ("rank", "values", "ending"),
    [
        (None, {REWARD: [1, 2], IS_TRAINING: 1}, "Mean Reward: 1.500. Std of Reward: 0.500. Training."),
        (0, {REWARD: 1, ELO: 1200}, "Rank: 0. Mean Reward: 1.000. Std of Reward: 0.000. Not Training. ELO: 1200.000."),
        (None, {REWARD: 1, GROUP_REWARD: 2, IS_TRAINING: 1}, "Mean Reward: 1.000. Mean Group Reward: 2.000. Training."),
        (1, {ELO: 1200, IS_TRAINING: 0}, "No episode was completed since last summary. Not Training."),
    ],
)
def test_the_console_line(capsys, rank, values, ending):
    with console_logging():
        write(ConsoleWriter(rank), {1000: values})
    line = re.sub(r"Elapsed: \d+\.\d{3} s", "Elapsed: T s", capsys.readouterr().out)
    assert line == f"[INFO] B. Step: 1000. Time Elapsed: T s. {ending}\n"


@pytest.mark.parametrize("values", [[0, 1, 1, 30], [5, 5], [1e30, 1e30]])
def test_tensorboard_reads_what_is_written(tmp_path, values):
    reporter = StatsReporter("B", [TensorboardWriter(tmp_path)])
    reporter.add_property(StatsPropertyType.HYPERPARAMETERS, {"network": {"layers": 2}})
    reporter.add_stats("x", np.array(values), Aggregation.HISTOGRAM)
    reporter.write_stats(2**40)
    version, settings, start, summary = read_with_tensorboard(tmp_path / "B")
    assert version.file_version == "brain.Event:2"
    assert settings.summary.value[0].tensor.string_val[0].split() == [b"network:", b"layers:", b"2"]
    assert (start.session_log.status, start.step, summary.step) == (SessionLog.START, 2**40, 2**40)
    mean, histogram = summary.summary.value
    assert (mean.tag, mean.simple_value) == ("x", pytest.approx(np.mean(values)))
    assert (histogram.tag, sum(histogram.histo.bucket)) == ("x_hist", len(values))
    assert histogram.histo.bucket[-1] == values.count(max(values))


def test_a_name_from_a_game_stays_inside_the_run(tmp_path):
    for writer in TensorboardWriter, CSVWriter:
        write(writer(tmp_path / "run"), {1: {REWARD: 1}}, "../out")
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_the_curve_spans_resumes_and_drops_repeated_steps(tmp_path):
    write(TensorboardWriter(tmp_path), {10: {REWARD: 1}, 20: {REWARD: 2}, 30: {REWARD: 3}, 40: {REWARD: 4}})
    write(TensorboardWriter(tmp_path), {20: {REWARD: 5}, 30: {"other": 0}, 50: {REWARD: 6}})
    assert read_curve(tmp_path / "B") == [(10, 1), (20, 5), (50, 6)]
    assert read_curve(tmp_path / "missing") == []


def test_a_cut_event_file_gives_its_whole_records(tmp_path):
    write(TensorboardWriter(tmp_path), {10: {REWARD: 1}, 20: {REWARD: 2}})
    (path,) = (tmp_path / "B").iterdir()
    whole = path.read_bytes()
    for length in range(0, len(whole), 7):
        path.write_bytes(whole[:length])
        assert read_curve(path.parent) in ([], [(10, 1)])
    path.write_bytes(whole + b"\xff" * 40)
    assert read_curve(path.parent) == [(10, 1), (20, 2)]


@pytest.mark.parametrize("curve", [[(1, 0.0)], [(5, -3.0), (9, -3.0)], [(0, 1e-9), (5, np.nan), (2**40, 1e30)], []])
def test_any_curve_can_be_plotted(tmp_path, curve):
    plot_learning_curve(curve, "$歩\n", tmp_path / "curve.png")
    with Image.open(tmp_path / "curve.png") as image:
        pixels = np.array(image).astype(int)
    is_blue = pixels[..., 2] - pixels[..., 0] > 100
    assert is_blue.any() == bool(curve)


def test_csv_gains_columns_survives_a_resume_and_holds_no_formula(tmp_path):
    write(CSVWriter(tmp_path), {10: {"a": 1}, 20: {"a": 2, "=1+1": 3}, 30: {"a": 9}})
    write(CSVWriter(tmp_path), {30: {"=1+1": 4}, 40: {"a": 5}})
    assert list(csv.reader((tmp_path / "B.csv").read_text().splitlines())) == [
        ["Steps", "a", "'=1+1"],
        ["10", "1.0", "None"],
        ["20", "2.0", "3.0"],
        ["30", "None", "4.0"],
        ["40", "5.0", "None"],
    ]


def test_writing_and_reading_events_leaves_tensorflow_unloaded(tmp_path):
    script = """
import sys, tf_trainers.curriculum, tf_trainers.results
from tf_trainers.stats import *
assert not {"rich", "PIL", "tensorboard"} & sys.modules.keys()
TensorboardWriter(sys.argv[1]).write_stats("B", {}, 1)
read_curve(sys.argv[1] + "/B")
assert "tensorflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
