import numpy as np
import pytest

from tests.nn_model import NnModel
from tests.sample_policies import SAMPLES, policy_answers, sample_inputs, sample_policy
from tf_trainers.graph.tensorflow import tf, v1

PACKAGE = (1, 9, 1)


@pytest.mark.parametrize("name", SAMPLES)
def test_the_file_computes_what_the_policy_does(name, exported):
    policy, model = sample_policy(name), NnModel(exported(name, PACKAGE)[".nn"])
    obs, allowed, memory, epsilon = inputs = sample_inputs(policy)
    continuous, logits, next_memory = policy_answers(policy, *inputs)
    feeds = {f"visual_observation_{n}": image / 255 for n, image in enumerate(o for o in obs if o.ndim == 4)}
    feeds["vector_observation"] = np.hstack([np.empty((len(allowed), 0)), *(o for o in obs if o.ndim == 2)])
    feeds["recurrent_in_c"], feeds["recurrent_in_h"] = np.hsplit(memory, 2)
    outputs = model.run(feeds | {"action_masks": allowed, "epsilon": epsilon})

    if "hybrid" in name:
        expected = {"continuous_actions": continuous, "discrete_actions": logits}
    else:
        expected = {"action": continuous if logits is None else logits}
    assert model.outputs == list(expected)
    if policy.memory_size:
        expected["recurrent_out_c"], expected["recurrent_out_h"] = np.hsplit(next_memory, 2)
    for output, value in expected.items():
        np.testing.assert_allclose(outputs[output][:, 0, 0], value, atol=2e-4)


def test_inputs_memories_and_constants(exported):
    model = NnModel(exported("memory", (1, 0, 8))[".nn"])
    assert model.format == 16
    assert model.inputs == {
        "vector_observation": [-1, 1, 1, 4],
        "visual_observation_0": [-1, 3, 4, 2],
        "action_masks": [-1, 1, 1, 5],
    }
    assert model.memories == [
        ([1, 1, 1, 4], "recurrent_in_c", "recurrent_out_c"),
        ([1, 1, 1, 4], "recurrent_in_h", "recurrent_out_h"),
    ]
    constants = {"version_number": 2, "memory_size": 8, "is_continuous_control": 0, "action_output_shape": 5}
    assert {name: model.tensors[name].item() for name in constants} == constants


def test_hybrid_actions_have_the_split_constants(exported):
    model = NnModel(exported("hybrid-memory", PACKAGE)[".nn"])
    constants = {"version_number": 2, "continuous_action_output_shape": 1, "discrete_action_output_shape": 4}
    assert {name: model.tensors[name].item() for name in constants} == constants


def test_the_interpreter_reproduces_the_frozen_graphs_of_real_runs(corpus):
    """This is what makes its word count in the tests above."""
    graphs = sorted((corpus / "runs").rglob("frozen_graph_def.pb"))
    assert len(graphs) >= 10
    for graph_path in graphs:
        model, rng = NnModel(graph_path.parent.with_name(f"{graph_path.parent.name}.nn")), np.random.default_rng(0)
        rows = 1 if model.memories else 4  # A recurrent graph takes its rows for one sequence.
        feeds = {name: rng.random((rows, *shape[1:])) for name, shape in model.inputs.items()}
        feeds |= {name: rng.random((rows, *shape[1:])) for shape, name, _ in model.memories}
        if "action_masks" in feeds:
            feeds["action_masks"] = feeds["action_masks"] > 0.1
        if "prev_action" in feeds:
            feeds["prev_action"] = np.ones_like(feeds["prev_action"])
        outputs = model.run(feeds)

        expected = {"action": outputs["action"]}
        if model.memories:
            expected["recurrent_out"] = np.concatenate([outputs[name] for *_, name in model.memories], axis=3)
            feeds["recurrent_in"] = np.concatenate([feeds.pop(name) for _, name, _ in model.memories], axis=3)
        feeds |= {layer.name: outputs[layer.name] for layer in model.layers if layer.type == 64}  # No noise.
        for name, value in run_frozen(graph_path, feeds, list(expected), rows).items():
            np.testing.assert_allclose(expected[name][:, 0, 0], value, atol=2e-4, err_msg=str(graph_path))


def run_frozen(path, feeds, outputs, rows):
    with tf.Graph().as_default() as graph, v1.Session() as session:
        tf.import_graph_def(v1.GraphDef.FromString(path.read_bytes()), name="")
        fed = {f"{name}:0": value if "visual" in name else value[:, 0, 0] for name, value in feeds.items()}
        sizes = {"batch_size": rows, "sequence_length": 1}
        fed |= {op.outputs[0]: sizes[op.name] for op in graph.get_operations() if op.name in sizes}
        return session.run({name: f"{name}:0" for name in outputs}, fed)
