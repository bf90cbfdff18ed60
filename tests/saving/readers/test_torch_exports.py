"""What is exported from a `.pt` file computes what the run's own ONNX file did."""

import numpy as np
import onnx
import pytest

from tests.nn_model import NnModel
from tests.torch_runs import checkpoint_file
from tf_trainers.exporting import export
from tf_trainers.saving.export.check import random_inputs
from tf_trainers.saving.export.runner import OnnxPolicy
from tf_trainers.saving.loading import open_checkpoint
from tf_trainers.specs import SensorKind

ROWS = 16
TOLERANCE = 2e-4


def without_chance(path, actions, folder):
    """The original's model, which now takes its noise as an input and gives out each branch's probabilities."""
    model = onnx.load(path)
    for node in model.graph.node:
        if node.op_type == "RandomNormalLike":
            node.CopyFrom(onnx.helper.make_node("Identity", ["epsilon"], node.output))
            model.graph.input.append(onnx.helper.make_tensor_value_info("epsilon", 1, ["batch", actions.continuous]))
    softmaxes = [node.output[0] for node in model.graph.node if node.op_type == "Softmax"]
    names = softmaxes[len(softmaxes) - len(actions.branches) :]  # Attention has one too.
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    onnx.save(model, folder / "original.onnx")
    return folder / "original.onnx", names


def softmax(logits):
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, atol=TOLERANCE, rtol=0)


def assert_exports_like_its_model(behavior, folder):
    architecture, rng = open_checkpoint(behavior).architecture, np.random.default_rng(0)
    spec, size = architecture.spec, architecture.actor.memory_size
    obs, allowed = random_inputs(spec, ROWS, rng)
    for sensor, values in zip(spec.sensors, obs, strict=True):
        if sensor.kind == SensorKind.ENTITIES:
            values[rng.random(values.shape[:2]) < 0.5] = 0
    memory = rng.uniform(-1, 1, (ROWS, size)).astype(np.float32)
    noise = rng.standard_normal((ROWS, spec.actions.continuous), np.float32)

    path, probabilities = without_chance(behavior.with_suffix(".onnx"), spec.actions, folder)
    # The original's memory has the LSTM's output first, and ours its cell.
    expected = OnnxPolicy(path, spec).run(obs, allowed, np.roll(memory, size // 2, axis=1), noise)
    [path] = export(behavior, (3, 0, 0), folder / "exported.onnx")
    model = OnnxPolicy(path, spec, expose_logits=True)
    found = model.run(obs, allowed, memory, noise)

    if spec.actions.continuous:
        assert_close(found["continuous_actions"], expected["continuous_actions"])
    if size:
        assert_close(found["recurrent_out"], np.roll(expected["recurrent_out"], size // 2, axis=2))
    if model.version == 2 and spec.actions.branches:
        logits = [found["action"][:, start:stop] for start, stop in spec.actions.branch_bounds]
    else:
        logits = [found[name] for name in model.logit_names]
    for branch, name in zip(logits, probabilities, strict=True):
        assert_close(softmax(branch), expected[name])


@pytest.mark.parametrize("run", ["sac", "memory", "attention", "goal"])
def test_each_kind_of_network_exports_as_it_was_trained(run, tmp_path):
    assert_exports_like_its_model(checkpoint_file(run).parent, tmp_path)


def test_every_real_run_exports_as_it_was_trained(corpus, tmp_path):
    files = sorted((corpus / "runs").glob("torch-*/**/checkpoint.pt"))
    assert len(files) >= 5
    for file in files:
        assert_exports_like_its_model(file.parent, tmp_path)


def test_a_camera_exports_for_the_packages_that_read_nn_files(tmp_path):
    behavior = checkpoint_file("camera").parent
    spec = open_checkpoint(behavior).architecture.spec
    obs, allowed = random_inputs(spec, ROWS, np.random.default_rng(0))
    path, [probabilities] = without_chance(behavior.with_suffix(".onnx"), spec.actions, tmp_path)
    expected = OnnxPolicy(path, spec).run(obs, allowed, *np.empty((2, ROWS, 0)))
    [path] = export(behavior, (1, 0, 8), tmp_path / "exported.nn")
    found = NnModel(path).run({"vector_observation": obs[0], "visual_observation_0": obs[1], "action_masks": allowed})
    assert_close(softmax(found["action"][:, 0, 0]), expected[probabilities])
