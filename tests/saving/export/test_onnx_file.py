"""The ONNX files, held to what Unity's importers and C# need. Names are spelled out, since they are the contract."""

from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, numpy_helper

from tests.sample_policies import SAMPLES, policy_answers, sample_inputs, sample_policy

VERSION_2_OPERATORS = set(
    "Add Concat Conv Div Elu Exp Log MatMul Max MaxPool Min Mul Relu Reshape Sigmoid Slice Softmax Sub Tanh".split()  # noqa: SIM905
)
OPERATORS = {2: VERSION_2_OPERATORS, 3: VERSION_2_OPERATORS | {"ArgMax", "Multinomial", "Unsqueeze"}}

# For each version: the input's name, the sensors that fill it, and its shape.
OBSERVATIONS = {
    "clipped": {2: [("vector_observation", [0, 2], [7])], 3: [("obs_0", [0], [4]), ("obs_2", [2], [3])]},
    "tanh": {2: [("visual_observation_0", [0], [3, 36, 40])], 3: [("obs_0", [0], [3, 36, 40])]},
    "vector-first": {
        2: [
            ("vector_observation", [0, 2], [5]),
            ("visual_observation_0", [1], [3, 28, 36]),
            ("visual_observation_1", [3], [1, 20, 20]),
        ],
        3: [("obs_0", [0], [3]), ("obs_1", [1], [3, 28, 36]), ("obs_2", [2], [2]), ("obs_3", [3], [1, 20, 20])],
    },
    "hybrid": {2: [("visual_observation_0", [0], [2, 5, 7])], 3: [("obs_0", [0], [2, 5, 7])]},
    "memory": {3: [("obs_0", [0], [4]), ("obs_1", [1], [2, 3, 4])]},
    "hybrid-memory": {3: [("obs_0", [0], [5])]},
    "resnet": {2: [("visual_observation_0", [0], [1, 16, 19])], 3: [("obs_0", [0], [1, 16, 19])]},
}
CASES = [
    (name, package)
    for name in SAMPLES
    for package in [(1, 0, 8), (1, 9, 1), (2, 0, 1), (3, 0, 0)]
    if "hybrid" not in name or package != (1, 0, 8)
]


@pytest.fixture(scope="module", params=CASES, ids=lambda case: f"{case[0]}-{'.'.join(map(str, case[1]))}")
def case(request, exported):
    name, package = request.param
    policy, path = sample_policy(name), exported(name, package)[".onnx"]
    version = 3 if package >= (2, 0, 0) or "memory" in name else 2
    return SimpleNamespace(
        policy=policy,
        actions=policy.spec.actions,
        path=path,
        model=onnx.load(path),
        version=version,
        split_names=version == 3 or "hybrid" in name,
        observations=OBSERVATIONS[name][version],
    )


def declared(tensors):
    """Shape and type by name, with "B" for a symbolic size."""
    types = {tensor.name: tensor.type.tensor_type for tensor in tensors}
    return {name: ([size.dim_value or "B" for size in t.shape.dim], t.elem_type) for name, t in types.items()}


def constants(model):
    outputs = {output.name for output in model.graph.output}
    return {value.name: numpy_helper.to_array(value) for value in model.graph.initializer if value.name in outputs}


def test_the_graph_keeps_to_what_every_importer_reads(case):
    model, nodes = case.model, case.model.graph.node
    onnx.checker.check_model(model, full_check=True)
    assert [opset.version for opset in model.opset_import if not opset.domain] == [9]
    assert model.producer_name not in ("", "tf2onnx")
    # So no Transpose, Split, ReduceSum, Shape, Gemm, LSTM, Scan or RandomNormal.
    assert {node.op_type for node in nodes} <= OPERATORS[case.version]
    assert "seed" not in {attribute.name for node in nodes for attribute in node.attribute}
    if len(case.actions.branches) > 1:
        assert {node.op_type for node in nodes if "action_masks" in node.input} == {"Slice"}
    if case.version == 2:
        joined = {node.output[0] for node in nodes if node.op_type == "Concat"}
        assert not joined & {name for node in nodes for name in node.input}


def test_inputs(case):
    shapes = {name: shape for name, _, shape in case.observations} | {
        "action_masks": [case.actions.choices],
        "epsilon": [case.actions.continuous],
        "recurrent_in": [1, case.policy.memory_size],
    }
    expected = {name: (["B", *shape], TensorProto.FLOAT) for name, shape in shapes.items() if all(shape)}
    assert declared(case.model.graph.input) == expected


def test_outputs(case):
    continuous, branches = case.actions.continuous, len(case.actions.branches)
    outputs = {"recurrent_out": ([1, case.policy.memory_size], TensorProto.FLOAT)}
    if case.version == 3:
        outputs["continuous_actions"] = outputs["deterministic_continuous_actions"] = ([continuous], TensorProto.FLOAT)
        outputs["discrete_actions"] = ([branches], TensorProto.INT32)
        outputs["deterministic_discrete_actions"] = ([branches], TensorProto.INT64)
    elif case.split_names:
        outputs["continuous_actions"] = ([continuous], TensorProto.FLOAT)
        outputs["discrete_actions"] = ([case.actions.choices], TensorProto.FLOAT)
    else:
        outputs["action"] = ([continuous or case.actions.choices], TensorProto.FLOAT)
    found = declared(output for output in case.model.graph.output if output.name not in constants(case.model))
    assert found == {name: (["B", *shape], kind) for name, (shape, kind) in outputs.items() if all(shape)}


def test_constants(case):
    continuous, branches = case.actions.continuous, list(case.actions.branches)
    expected = {"version_number": ([case.version], "float32"), "memory_size": ([case.policy.memory_size], "float32")}
    if not case.split_names:
        expected["is_continuous_control"] = ([1 if continuous else 0], "int32")
        expected["action_output_shape"] = ([continuous or sum(branches)], "int32")
    if case.split_names and continuous:
        expected["continuous_action_output_shape"] = ([continuous], "float32")
    if case.split_names and branches:
        expected["discrete_action_output_shape"] = (branches if case.version == 3 else [sum(branches)], "float32")
    assert {name: (value.tolist(), value.dtype.name) for name, value in constants(case.model).items()} == expected


def test_the_file_computes_what_the_policy_does(case):
    obs, allowed, memory, epsilon = inputs = sample_inputs(case.policy)
    continuous, logits, next_memory = policy_answers(case.policy, *inputs)
    feeds = {"action_masks": allowed, "epsilon": epsilon, "recurrent_in": memory[:, None]}
    for name, sensors, shape in case.observations:
        values = np.hstack([obs[sensor] for sensor in sensors])
        feeds[name] = np.moveaxis(values, 3, 1) / 255 if len(shape) == 3 else values
    session = onnxruntime.InferenceSession(case.path, providers=["CPUExecutionProvider"])
    results = session.run(None, {tensor.name: np.float32(feeds[tensor.name]) for tensor in session.get_inputs()})
    outputs = dict(zip([tensor.name for tensor in session.get_outputs()], results, strict=True))

    if case.actions.continuous:
        np.testing.assert_allclose(outputs.get("continuous_actions", outputs.get("action")), continuous, atol=2e-4)
    if case.actions.branches and case.version == 2:
        np.testing.assert_allclose(outputs.get("discrete_actions", outputs.get("action")), logits, atol=2e-4)
    if case.actions.branches and case.version == 3:
        likeliest = [logits[:, start:stop].argmax(axis=1) for start, stop in case.actions.branch_bounds]
        np.testing.assert_array_equal(outputs["deterministic_discrete_actions"].T, likeliest)
    if case.policy.memory_size:
        np.testing.assert_allclose(outputs["recurrent_out"][:, 0], next_memory, atol=2e-4)
