"""Attention and the hypernetwork as stages of a body: against plain loops, and as exported files."""

from functools import cache

import numpy as np
import onnx
import pytest

from tests.sample_policies import policy_answers, sample_inputs
from tf_trainers.errors import ExportError
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.saving.export import export_file, kind_for, refusals
from tf_trainers.saving.export.kinds import kinds_for
from tf_trainers.saving.export.model_file import read_model
from tf_trainers.saving.export.runner import OnnxPolicy
from tf_trainers.settings import ConditioningType, EncoderType, NetworkSettings
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec

SENSORS = {
    "entities": (SensorSpec((3, 2)), SensorSpec((4,)), SensorSpec((2, 5))),
    "only-entities": (SensorSpec((3, 2)),),
    "goal": (SensorSpec((3,)), SensorSpec((2,), is_goal=True), SensorSpec((1,))),
    "all": (SensorSpec((2,), is_goal=True), SensorSpec((3, 2)), SensorSpec((6, 5, 2), is_goal=True), SensorSpec((3,))),
}
# What ML-Agents 1.1.0 writes for the same networks, and what is known to work in every importer.
OPERATORS = {"Add", "Cast", "Concat", "Div", "Less", "MatMul", "Mul", "ReduceMean", "ReduceSum", "Reshape", "Sigmoid"}
OPERATORS |= {"Softmax", "Sqrt", "Squeeze", "Sub", "Transpose", "Unsqueeze"}
OPERATORS |= {"Conv", "Elu", "Exp", "Max", "Min", "Slice"}


def architecture(name, conditioning=ConditioningType.HYPER):
    settings = NetworkSettings(hidden_units=8, vis_encode_type=EncoderType.MATCH3, goal_conditioning_type=conditioning)
    return Architecture.from_settings(settings, BehaviorSpec(SENSORS[name], ActionSpec(continuous=2)))


@cache
def policy(name):
    made, rng = TFPolicy(architecture(name), seed=1), np.random.default_rng(2)
    weights = made.get_weights()
    made.load_weights({key: rng.normal(0, len(value) ** -0.5, value.shape) for key, value in weights.items()})
    return made


def inputs(name):
    obs, allowed, memory, epsilon = sample_inputs(policy(name))
    for sensor in obs:
        if sensor.ndim == 3:
            sensor[0] = sensor[1, 0] = sensor[2, 1:] = 0
    return obs, allowed, memory, 0 * epsilon


def layer(name, scope, x):
    weights = policy(name).get_weights()
    return x @ weights[f"policy/{scope}/kernel"] + weights[f"policy/{scope}/bias"]


def swish(x):
    return x / (1 + np.exp(-x))


def norm(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def action(name, features):
    return np.clip(layer(name, "mu", features), -3, 3) / 3


def test_attention_sees_only_the_entities_that_are_present():
    name = "entities"
    found = policy_answers(policy(name), *inputs(name))[0]
    for row, (first, vector, second) in enumerate(zip(*inputs(name)[0], strict=True)):
        own, pooled = swish(layer(name, "attention/own", vector)), np.zeros(128)
        entities = [
            norm(swish(layer(name, f"attention/entities_{number}", np.append(own, entity))))
            for number, sensor in enumerate((first, second))
            for entity in sensor
            if entity @ entity >= 0.01
        ]
        for entity in entities:
            query = layer(name, "attention/query", entity).reshape(4, 32)
            keys, values = (layer(name, f"attention/{n}", entities).reshape(-1, 4, 32) for n in ("key", "value"))
            shares = np.exp((keys * query).sum(2, keepdims=True) / np.sqrt(128))
            mixed = (shares / shares.sum(0) * values).sum(0).ravel()
            pooled += norm(layer(name, "attention/out", mixed) + entity) / len(entities)
        features = swish(layer(name, "encoder/hidden_0", np.append(vector, pooled)))
        expected = action(name, swish(layer(name, "encoder/hidden_1", features)))
        np.testing.assert_allclose(found[row], expected, atol=1e-5)


def test_the_goal_computes_the_last_kernel():
    name, last = "goal", "encoder/hidden_1"
    found, bias = policy_answers(policy(name), *inputs(name))[0], policy(name).get_weights()[f"policy/{last}/bias"]
    for row, sensors in enumerate(zip(*inputs(name)[0], strict=True)):
        code = swish(layer(name, f"{last}/hyper/hidden_1", swish(layer(name, f"{last}/hyper/hidden_0", sensors[1]))))
        kernel = layer(name, f"{last}/hyper/out", norm(code)).reshape(8, 8)
        features = swish(layer(name, "encoder/hidden_0", np.concatenate(sensors)))
        np.testing.assert_allclose(found[row], action(name, swish(features @ kernel + bias)), atol=1e-5)


def test_without_conditioning_a_goal_is_an_ordinary_observation():
    assert not architecture("goal", ConditioningType.NONE).actor.hypernetwork


@pytest.mark.parametrize(
    ("name", "package"),
    [("entities", (3, 0, 0)), ("only-entities", (2, 0, 1)), ("all", (1, 9, 1)), ("goal", (2, 3, 0))],
)
def test_the_exported_file_gives_the_same_actions(tmp_path, name, package):
    path, trained = tmp_path / "model.onnx", policy(name)
    export_file(trained.architecture, trained.get_weights(), kind_for(trained.architecture, package, ".onnx"), path)
    model = OnnxPolicy(path, trained.spec)
    found = model.action_output(model.run(*inputs(name)), "continuous_actions")
    np.testing.assert_allclose(found, policy_answers(trained, *inputs(name))[0], atol=2e-4)
    assert {node.op_type for node in onnx.load(path).graph.node} <= OPERATORS
    kind = read_model(path).kind
    assert not refusals(kind, package)
    assert bool(refusals(kind, (2, 0, 1) if package >= (3, 0, 0) else (3, 0, 0))) == (name != "goal")


@pytest.mark.parametrize("name", ["entities", "goal"])
def test_a_nn_file_is_refused_and_training_writes_none(name):
    with pytest.raises(ExportError, match="cannot hold attention or a hypernetwork"):
        kind_for(architecture(name), (1, 9, 1), ".nn")
    assert [kind.suffix for kind in kinds_for(architecture(name), (1, 9, 1))] == [".onnx"]
