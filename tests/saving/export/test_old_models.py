"""Files that the original exported: playing them, and telling which packages can."""

import numpy as np
import pytest

from tests.old_models import old_camera_model, old_model, old_noisy_model
from tests.sample_policies import architecture
from tf_trainers.saving.export.check import random_inputs
from tf_trainers.saving.export.faults import PACKAGES, judge
from tf_trainers.saving.export.model_file import read_model
from tf_trainers.saving.export.runner import OnnxPolicy
from tf_trainers.specs import parse_version

NO_MEMORY = np.empty((2, 0), np.float32)


def working(path):
    model = read_model(path)
    return [package for package in PACKAGES if not judge(model, parse_version(package)).faults]


def between(first, last):
    return PACKAGES[PACKAGES.index(first) : PACKAGES.index(last) + 1]


def reasons(path, package):
    return " ".join(judge(read_model(path), package).faults)


def test_a_camera_with_its_channels_last_plays_under_any_number(tmp_path):
    spec = architecture([(0,), (2, 3, 3)], branches=(2,)).spec
    images = np.zeros((2, 2, 3, 3), np.uint8)
    images[0, :, :, 1] = images[1, :, :, 0] = 255
    model = OnnxPolicy(old_camera_model(tmp_path / "a.onnx", number=1), spec, deterministic=True)
    choice, _ = model.choose((NO_MEMORY, images), np.ones((2, 2), bool), NO_MEMORY)
    assert choice.discrete.tolist() == [[1], [0]]


def test_the_previous_action_is_fed_back(tmp_path):
    nodes = [
        ("Cast", ["prev_action"], "last", {"to": 1}),
        ("Sub", ["vector_observation", "last"], "other", {}),
        ("Concat", ["last", "other"], "action", {"axis": 1}),
        ("Add", ["recurrent_in", "vector_observation"], "recurrent_out", {}),
    ]
    inputs = {"vector_observation": (1,), "prev_action": (1,), "recurrent_in": (2,), "sequence_length": ()}
    path = old_model(tmp_path / "a.onnx", inputs, nodes, memory=2)
    model = OnnxPolicy(path, architecture([(1,)], branches=(2,)).spec, deterministic=True)
    memory, seen = np.zeros((1, model.memory_size), np.float32), []
    for _ in range(3):
        choice, memory = model.choose((np.ones((1, 1), np.float32),), np.ones((1, 2), bool), memory)
        seen.append(choice.discrete.item())
    assert (seen, memory.tolist()) == ([1, 0, 1], [[3, 3, 1]])


def test_deterministic_silences_a_models_own_noise(tmp_path):
    path, spec = old_noisy_model(tmp_path / "a.onnx"), architecture([(2,)], continuous=2).spec
    obs, allowed = random_inputs(spec, 2, np.random.default_rng(0))
    for deterministic in (False, True):
        choice, _ = OnnxPolicy(path, spec, deterministic=deterministic).choose(obs, allowed, NO_MEMORY)
        assert np.array_equal(choice.continuous, obs[0]) == deterministic


def test_the_originals_faults_are_found(tmp_path):
    path = tmp_path / "a.onnx"
    assert working(old_noisy_model(path)) == between("0.14", "2.3")
    assert "InvalidCastException at the type of memory_size, version_number" in reasons(path, (3, 0, 0))
    assert working(old_noisy_model(path, producer="other")) == []
    assert working(old_camera_model(path, size=(2, 2))) == between("0.15", "2.3")
    assert working(old_camera_model(path)) == between("1.7", "2.3")
    assert "channels last" in reasons(path, (3, 0, 0))
    assert working(old_camera_model(path, number=1)) == []
    assert "numbered among all sensors" in reasons(path, (2, 0, 1))


@pytest.mark.parametrize(
    ("operation", "opset", "expected"),
    [
        ("Scan", 9, []),
        ("Split", 9, between("1.7", "2.3")),
        ("Slice", 9, between("0.15", "2.3")),
        ("Slice", 11, between("1.7", "2.3")),
        ("ReduceSum", 13, ["2.3"]),
    ],
)
def test_operations_that_barracuda_misreads(operation, opset, expected, tmp_path):
    nodes = [(operation, ["vector_observation"], "action", {})]
    assert working(old_model(tmp_path / "a.onnx", {"vector_observation": (2,)}, nodes, opset=opset)) == expected


@pytest.mark.parametrize(
    ("name", "made_for", "suffix", "first", "last"),
    [
        ("vector-first", (1, 9, 1), ".onnx", "0.15", "4.0"),
        ("vector-first", (1, 9, 1), ".nn", "0.7", "2.3"),
        ("vector-first", (3, 0, 0), ".onnx", "2.0", "4.0"),
        ("hybrid", (1, 9, 1), ".onnx", "1.7", "4.0"),
        ("hybrid-memory", (3, 0, 0), ".onnx", "2.0", "4.0"),
    ],
)
def test_our_own_exports_have_no_fault(name, made_for, suffix, first, last, exported):
    assert working(exported(name, made_for)[suffix]) == between(first, last)
