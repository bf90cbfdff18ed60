"""What is exported from an old checkpoint computes what the run's own frozen graph did."""

from pathlib import Path

import numpy as np
import pytest

from tests.nn_model import NnModel
from tests.old_runs import OLD_RUNS, behavior_folder
from tf_trainers.graph.tensorflow import tf, v1
from tf_trainers.saving.export import NN, ONNX, export_file, kind_for
from tf_trainers.saving.export.check import random_inputs
from tf_trainers.saving.export.runner import OnnxPolicy
from tf_trainers.saving.loading import open_checkpoint

ROWS = 16
TOLERANCE = 2e-4


class Inputs:
    def __init__(self, checkpoint):
        architecture, rng = checkpoint.architecture, np.random.default_rng(0)
        self.spec, self.plan = architecture.spec, architecture.actor
        self.obs, self.allowed = random_inputs(self.spec, ROWS, rng)
        if checkpoint.releases.last < (0, 6):
            self.allowed[:] = True  # 0.4 had no masks, and 0.5 gave out its probabilities unmasked.
        self.state = rng.uniform(-1, 1, (ROWS, self.plan.memory_size)).astype(np.float32)
        self.previous = rng.integers(self.spec.actions.branches, size=(ROWS, len(self.spec.actions.branches)))
        self.noise = rng.standard_normal((ROWS, self.spec.actions.continuous), np.float32)

    def by_old_name(self):
        cameras = {f"visual_observation_{n}": obs for n, obs in enumerate(self.obs) if obs.ndim == 4}
        halves = dict(zip(("recurrent_in_c", "recurrent_in_h"), np.split(self.state, 2, axis=1), strict=True))
        others = {"action_masks": self.allowed, "prev_action": self.previous, "epsilon": self.noise}
        return {"vector_observation": self.obs[-1], "recurrent_in": self.state, **cameras, **halves, **others}

    def probabilities(self, logits):
        parts = [logits[:, start:stop] for start, stop in self.spec.actions.branch_bounds]
        weights = [np.exp(part - part.max(axis=1, keepdims=True)) for part in parts]
        return np.hstack([weight / weight.sum(axis=1, keepdims=True) for weight in weights])


def frozen_answers(path, inputs, scope=""):
    """The actions or their probabilities, and the actor's next state."""
    values = inputs.by_old_name() | {"batch_size": ROWS, "sequence_length": 1, "sequence_length_1": 1}
    with tf.Graph().as_default() as graph, v1.Session() as session:
        tf.import_graph_def(v1.GraphDef.FromString(path.read_bytes()), name="")
        operations = {op.name.removeprefix(scope): op for op in graph.get_operations() if op.name.startswith(scope)}
        feeds = {op.outputs[0]: inputs.noise for op in operations.values() if op.type == "RandomStandardNormal"}
        cameras = (obs for obs in inputs.obs if obs.ndim == 4)
        for name, op in operations.items():
            if op.type == "Placeholder":
                value, shape = next(cameras) if name.startswith("visual") else values[name], op.outputs[0].shape
                if name == "recurrent_in":  # The critic's state may follow the actor's.
                    value = np.pad(value, [(0, 0), (0, shape[1] - value.shape[1])])
                feeds[op.outputs[0]] = value[:, 0] if shape.rank == 1 else value
        draws = operations["action"].outputs[0].dtype.is_integer
        action = session.run(operations["action_probs" if draws else "action"].outputs[0], feeds)
        state = session.run(operations["recurrent_out"].outputs[0], feeds) if inputs.plan.memory_size else inputs.state
    if inputs.spec.actions.branches and not (draws and np.allclose(action.sum(axis=1), 1)):
        action = inputs.probabilities(action)
    return action, state[:, : inputs.plan.memory_size]


def nn_answers(path, inputs):
    model = NnModel(path)
    outputs = {name: value[:, 0, 0] for name, value in model.run(inputs.by_old_name()).items()}
    state = np.hstack([outputs[name] for *_, name in model.memories] or [inputs.state])
    return inputs.probabilities(outputs["action"]) if inputs.spec.actions.branches else outputs["action"], state


def onnx_answers(path, inputs):
    model = OnnxPolicy(path, inputs.spec, expose_logits=True)
    memory = np.hstack([inputs.state, inputs.previous]) if inputs.plan.previous_action else inputs.state
    outputs = model.run(inputs.obs, inputs.allowed, memory, inputs.noise)
    state, remembered = np.split(outputs.get("recurrent_out", memory[:, None])[:, 0], [inputs.plan.memory_size], axis=1)
    if inputs.plan.previous_action:
        np.testing.assert_array_equal(remembered, outputs["discrete_actions"])
    if inputs.spec.actions.continuous:
        return outputs["continuous_actions"], state
    return inputs.probabilities(np.hstack([outputs[name] for name in model.logit_names])), state


def assert_exports_give(expected, checkpoint, inputs, folder):
    for package, suffix, answers in ((3, 0, 0), ONNX, onnx_answers), ((1, 0, 8), NN, nn_answers):
        architecture, path = checkpoint.architecture, folder / f"model{suffix}"
        export_file(architecture, checkpoint.variables, kind_for(architecture, package, suffix), path)
        for found, wanted in zip(answers(path, inputs), expected, strict=True):
            np.testing.assert_allclose(found, wanted, atol=TOLERANCE, rtol=0, err_msg=f"{checkpoint.source}{suffix}")


def assert_same_actor(first, second):
    assert (first.architecture.actor, first.architecture.spec) == (second.architecture.actor, second.architecture.spec)
    assert first.architecture.squash == second.architecture.squash and first.step == second.step
    for name, value in first.variables.items():
        np.testing.assert_array_equal(value, second.variables[name])


@pytest.mark.parametrize("run", OLD_RUNS)
def test_each_kind_of_network_exports_as_it_was_trained(run, tmp_path):
    folder, behavior = behavior_folder(run), OLD_RUNS[run]
    [frozen] = [*folder.glob("frozen*"), *folder.glob("*.bytes")]
    checkpoint = open_checkpoint(folder, behavior)
    assert checkpoint.source != frozen
    inputs, scope = Inputs(checkpoint), f"{behavior}/" if "two-brains" in run else ""
    assert_exports_give(frozen_answers(frozen, inputs, scope), checkpoint, inputs, tmp_path)
    assert_same_actor(open_checkpoint(frozen, behavior), checkpoint)


def test_every_real_run_exports_as_it_was_trained(corpus, tmp_path):
    folders = sorted({index.parent for index in (corpus / "runs").glob("tf-*/**/*.index")})
    assert len(folders) >= 13
    for folder in folders:
        checkpoint = open_checkpoint(folder)
        inputs = Inputs(checkpoint)
        if frozen := next(iter([*folder.glob("frozen*"), *folder.glob("*Ball3D*.bytes")]), None):
            expected = frozen_answers(frozen, inputs)
            assert_same_actor(open_checkpoint(frozen), checkpoint)
        else:
            inputs.noise[:] = 0  # That file draws its own, which the interpreter leaves out.
            expected = nn_answers(Path(checkpoint.source).with_suffix(NN), inputs)
        assert_exports_give(expected, checkpoint, inputs, tmp_path)
