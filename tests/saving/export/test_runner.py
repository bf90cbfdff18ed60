import subprocess
import sys

import numpy as np
import onnx
import pytest

from tests.sample_policies import SAMPLES, architecture, policy_answers, sample_inputs, sample_policy
from tests.torch_runs import FOLDER as TORCH_FOLDER
from tf_trainers.errors import ExportError
from tf_trainers.experience.batch import Agents, Batch
from tf_trainers.games import Records
from tf_trainers.saving.export import export_model
from tf_trainers.saving.export.check import random_inputs
from tf_trainers.saving.export.runner import OnnxPolicy
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec

both_versions = pytest.mark.parametrize("package", [(1, 9, 1), (3, 0, 0)], ids=["version-2", "version-3"])


def agents(ids, obs, allowed):
    zeros = np.zeros(len(ids))
    return Agents.pool([(0, Records(np.array(ids, np.int32), obs, zeros, allowed, zeros, zeros, zeros))])


@both_versions
def test_choices_are_drawn_as_the_policy_draws_them(package, exported):
    policy, rows = sample_policy("vector-first"), 3000
    obs, _, memory, epsilon = sample_inputs(policy, rows=1)
    allowed = np.array([[1, 1, 1, 1, 1, 0, 1, 1]], bool)
    _, [logits], _ = policy_answers(policy, obs, allowed, memory, epsilon)
    model = OnnxPolicy(exported("vector-first", package)[".onnx"], policy.spec)
    choice, _ = model.choose(tuple(o.repeat(rows, 0) for o in obs), allowed.repeat(rows, 0), memory.repeat(rows, 0))
    for chosen, (start, stop) in zip(choice.discrete.T, policy.spec.actions.branch_bounds, strict=True):
        weights = np.exp(logits[start:stop])
        shares = np.bincount(chosen, minlength=stop - start) / rows
        np.testing.assert_allclose(shares, weights / weights.sum(), atol=0.03)
    assert abs(np.corrcoef(choice.discrete[:, 0], choice.discrete[:, 2])[0, 1]) < 0.07


@both_versions
def test_masked_actions_are_never_chosen_however_extreme_the_logits(package, tmp_path):
    policy = sample_policy("hybrid")
    weights = policy.get_weights()
    weights["policy/dense/kernel"] = np.abs(weights["policy/dense/kernel"]) * [1e12, -1e12, -1e4]
    path, *_ = export_model(policy.architecture, weights, package, tmp_path / "extreme", None)
    obs, allowed, memory, _ = sample_inputs(policy, rows=2000)
    for deterministic in (False, True):
        choice, _ = OnnxPolicy(path, policy.spec, deterministic=deterministic).choose(obs, allowed, memory)
        assert np.take_along_axis(allowed, choice.discrete, axis=1).all()


@both_versions
def test_a_seed_repeats_the_actions_and_deterministic_takes_the_likeliest(package, exported):
    policy, path = sample_policy("hybrid"), exported("hybrid", package)[".onnx"]
    obs, allowed, memory, epsilon = sample_inputs(policy, rows=60)
    first, again, other = (OnnxPolicy(path, policy.spec, seed).choose(obs, allowed, memory)[0] for seed in (1, 1, 2))
    for column in ("continuous", "discrete"):
        assert np.array_equal(getattr(first, column), getattr(again, column))
        assert not np.array_equal(getattr(first, column), getattr(other, column))

    choice, _ = OnnxPolicy(path, policy.spec, deterministic=True).choose(obs, allowed, memory)
    continuous, logits, _ = policy_answers(policy, obs, allowed, memory, 0 * epsilon)
    np.testing.assert_allclose(choice.continuous, continuous, atol=2e-4)
    np.testing.assert_array_equal(choice.discrete[:, 0], logits.argmax(axis=1))


def test_memory_lasts_until_the_episode_ends_or_the_game_restarts(exported):
    policy = sample_policy("hybrid-memory")
    model = OnnxPolicy(exported("hybrid-memory", (3, 0, 0))[".onnx"], policy.spec)
    obs, allowed, memory, epsilon = sample_inputs(policy, rows=2)
    *_, remembered = policy_answers(policy, obs, allowed, 0 * memory, epsilon)

    assert not model.act(Batch(None, agents([7, 9], obs, allowed))).memory.any()
    choice = model.act(Batch(agents([9], (obs[0][1:],), allowed[1:]), agents([9, 7], obs, allowed)))
    np.testing.assert_allclose(choice.memory, [np.zeros(6), remembered[0]], atol=2e-4)
    model.forget(0)
    assert not model.act(Batch(None, agents([7, 9], obs, allowed))).memory.any()


@pytest.mark.parametrize(
    ("game", "cause"),
    [
        (architecture([(6,)], 1, (2, 2)), r"obs_0, the model has \[5\] and the game \[6\]"),
        (architecture([(5,), (2,)], 1, (2, 2)), "obs_1, the model has none"),
        (architecture([(5,)], 1, (3, 1)), r"branches, the model has \[2, 2\] and the game \[3, 1\]"),
    ],
)
def test_a_model_of_another_behavior_is_refused(game, cause, exported):
    with pytest.raises(ExportError, match=rf"hybrid-memory\.onnx does not fit .*{cause}"):
        OnnxPolicy(exported("hybrid-memory", (3, 0, 0))[".onnx"], game.spec)


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_a_damaged_file_is_named(content, tmp_path):
    (tmp_path / "broken.onnx").write_bytes(content)
    with pytest.raises(ExportError, match=r"broken\.onnx cannot be read"):
        OnnxPolicy(tmp_path / "broken.onnx", SAMPLES["clipped"].spec)


def test_it_loads_without_tensorflow():
    code = "import sys, tf_trainers.saving.export.runner; sys.exit('tensorflow' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("run", "game"),
    [
        ("torch-0.23-chess", architecture([(96,)], branches=(675,))),
        ("torch-0.30-fpsbot-lstm", architecture([(22,)], continuous=3, branches=(1,))),
        ("torch-0.30-fpsbot-visual", architecture([(20, 20, 1), (20, 20, 1), (84,), (2,)], branches=(2, 3, 3))),
    ],
)
def test_it_plays_the_models_of_unitys_own_trainer(run, game, corpus):
    [path], actions = (corpus / "runs" / run).rglob("*.onnx"), game.spec.actions
    obs, allowed = random_inputs(game.spec, 3, np.random.default_rng(0))
    choice = OnnxPolicy(path, game.spec).act(Batch(None, agents([1, 2, 3], obs, allowed)))
    assert choice.continuous.shape == (3, actions.continuous)
    assert np.take_along_axis(allowed, choice.discrete + [start for start, _ in actions.branch_bounds], axis=1).all()


def as_of_0_23(source, path):
    """Takes out what later releases added: the turn of the memory's axes, its name, and its way out."""
    model = onnx.load(source)
    graph = model.graph
    [turn] = [node for node in graph.node if "recurrent_in" in node.input]
    graph.node.remove(turn)
    for node in graph.node:
        node.input[:] = ["memories" if name == turn.output[0] else name for name in node.input]
    next(each for each in graph.input if each.name == "recurrent_in").name = "memories"
    graph.output.remove(next(each for each in graph.output if each.name == "recurrent_out"))
    graph.node.remove(next(node for node in graph.node if "recurrent_out" in node.output))
    onnx.save(model, path)
    return path


def test_an_early_pytorch_model_carries_its_memory_for_several_agents(tmp_path):
    source = TORCH_FOLDER / "memory" / "Recall.onnx"
    spec = BehaviorSpec((SensorSpec((36,)), SensorSpec((1,))), ActionSpec(branches=(2,)))
    rng = np.random.default_rng(0)
    inputs = (rng.random((3, 36)), rng.random((3, 1))), np.ones((3, 2), bool), rng.random((3, 16))
    early, late = (OnnxPolicy(path, spec).choose(*inputs)[1] for path in (as_of_0_23(source, tmp_path / "a"), source))
    np.testing.assert_array_equal(early, late)
