import logging
import sys

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.nn_model import NnModel
from tests.sample_policies import SAMPLES, sample_policy
from tf_trainers.errors import ExportError
from tf_trainers.graph.tensorflow import tf, v1
from tf_trainers.saving import export
from tf_trainers.saving.export import Exporter, check_exportable, export_file, export_model, kind_for, onnx_file, writer


def export_sample(name, package, stem, folder=None, **changed):
    return export_model(SAMPLES[name], sample_policy(name).get_weights() | changed, package, stem, folder)


def test_an_export_leaves_its_files_and_nothing_else(tmp_path, capfd, caplog):
    caplog.set_level(logging.INFO)
    paths = export_sample("clipped", (1, 9, 1), tmp_path / "Ball.v2-100", tmp_path)
    assert paths == [tmp_path / "Ball.v2-100.onnx", tmp_path / "Ball.v2-100.nn"]
    assert set(tmp_path.iterdir()) == {*paths, tmp_path / "raw_graph_def.pb", tmp_path / "frozen_graph_def.pb"}
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")
    assert tf.executing_eagerly()

    raw, frozen = (v1.GraphDef.FromString((tmp_path / f"{n}_graph_def.pb").read_bytes()) for n in ("raw", "frozen"))
    weights = sample_policy("clipped").get_weights()
    assert {node.name for node in raw.node if node.op == "VarHandleOp"} == set(weights)
    nodes = {node.name: node for node in frozen.node}
    assert {name for name, node in nodes.items() if node.op == "Placeholder"} == {"vector_observation", "epsilon"}
    assert "VarHandleOp" not in {node.op for node in frozen.node}
    kernel = tf.make_ndarray(nodes["policy/mu/kernel"].attr["value"].tensor)
    np.testing.assert_array_equal(kernel, weights["policy/mu/kernel"])


@pytest.mark.parametrize("name", ["vector-first", "hybrid-memory"])
def test_a_later_export_converts_nothing_and_is_as_good_as_a_first(name, exported, tmp_path, monkeypatch):
    weights, first = sample_policy(name).get_weights(), exported(name, (1, 9, 1))
    exporter = Exporter(SAMPLES[name])
    exporter.write_all({key: value + 0.25 for key, value in weights.items()}, (1, 9, 1), tmp_path / "Agent", None)
    with pytest.raises(ExportError):
        exporter.write_all({}, (1, 9, 1), tmp_path / "Agent", None)
    monkeypatch.delattr(onnx_file, "to_onnx")
    model, nn = exporter.write_all(weights, (1, 9, 1), tmp_path / "Agent", None)

    assert nn.read_bytes() == first[".nn"].read_bytes()
    values = [sorted(each.raw_data for each in onnx.load(path).graph.initializer) for path in (model, first[".onnx"])]
    assert values[0] == values[1]


def test_a_later_export_is_checked_too(tmp_path, monkeypatch):
    weights, exporter = sample_policy("clipped").get_weights(), Exporter(SAMPLES["clipped"])
    [path] = exporter.write_all(weights, (3, 0, 0), tmp_path / "Agent", None)
    monkeypatch.setattr(onnx_file.OnnxTemplate, "filled", lambda *arguments: path.read_bytes())
    with pytest.raises(ExportError, match="differs from the policy"):
        exporter.write_all(weights | {"policy/mu/bias": np.ones(2)}, (3, 0, 0), tmp_path / "Agent", None)


def test_packages_from_2_on_get_no_nn_file_unless_asked(exported, tmp_path):
    assert list(exported("clipped", (2, 0, 1))) == [".onnx"]
    kind = kind_for(SAMPLES["clipped"], (2, 0, 1), ".nn")
    export_file(SAMPLES["clipped"], sample_policy("clipped").get_weights(), kind, tmp_path / "mine.nn")
    assert [NnModel(path).outputs for path in tmp_path.iterdir()] == [["action"]]


@pytest.mark.parametrize(
    ("name", "package", "weight", "what"),
    [
        ("clipped", (1, 9, 1), "policy/mu/kernel", "continuous actions"),
        ("hybrid", (1, 9, 1), "policy/dense/kernel", "logits"),
        ("hybrid-memory", (3, 0, 0), "policy/dense_1/kernel", "logits"),
        ("hybrid-memory", (3, 0, 0), "lstm_policy/rnn/basic_lstm_cell/bias", "memory"),
    ],
)
def test_a_conversion_that_is_slightly_wrong_leaves_the_older_file(name, package, weight, what, tmp_path, monkeypatch):
    def convert_wrongly(*arguments, convert=onnx_file.OnnxTemplate.filled):
        model = onnx.load_model_from_string(convert(*arguments))
        [value] = [value for value in model.graph.initializer if value.name == f"{weight}:0"]
        value.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(value) * np.float32(1.05), value.name))
        return model.SerializeToString()

    monkeypatch.setattr(onnx_file.OnnxTemplate, "filled", convert_wrongly)
    (tmp_path / "Agent.onnx").write_text("older")
    with pytest.raises(ExportError, match=rf"Agent\.onnx was not written: it differs from the policy .* {what}"):
        export_sample(name, package, tmp_path / "Agent")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["older"]


@pytest.mark.parametrize(
    ("bias", "cause"), [(np.array([0, np.nan]), "holds NaN"), (np.zeros(3), r"has shape \(3,\), .* needs \(2,\)")]
)
def test_unusable_weights_are_named(bias, cause, tmp_path):
    with pytest.raises(ExportError, match=rf"Agent\.onnx .* policy/mu/bias {cause}"):
        export_sample("clipped", (2, 0, 1), tmp_path / "Agent", **{"policy/mu/bias": bias})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "package", "notice"),
    [
        ("memory", (1, 9, 1), "needs the .nn file"),
        ("resnet", (0, 14, 0), "needs the .nn file"),
        ("clipped", (0, 6, 0), "must move to a newer ML-Agents"),
        ("memory", (2, 0, 1), None),
        ("resnet", (1, 0, 8), None),
    ],
)
def test_a_game_that_cannot_load_the_onnx_file_is_told_at_the_start(name, package, notice, caplog):
    check_exportable(SAMPLES[name], package)
    assert notice in caplog.text if notice else not caplog.text


def test_hybrid_actions_are_refused_before_package_1_7():
    with pytest.raises(ExportError, match=r"1\.0\.8 cannot run .* 1\.7 or later"):
        check_exportable(SAMPLES["hybrid"], (1, 0, 8))


def test_a_missing_converter_stops_the_run_at_the_start(monkeypatch):
    for module in onnx_file, writer:
        monkeypatch.delattr(export, module.__name__.rpartition(".")[2])
        monkeypatch.delitem(sys.modules, module.__name__)
    monkeypatch.setitem(sys.modules, "tf2onnx.tfonnx", None)
    with pytest.raises(ExportError, match=r"tf2onnx.*pip install"):
        check_exportable(SAMPLES["clipped"], (2, 0, 1))
