"""The critics of a `.pt` file give the original's values, whichever release's names they are under."""

import re

import numpy as np
import pytest

from tests.torch_runs import FOLDER, TORCH_RUNS, checkpoint_file, write_pt
from tf_trainers.graph.tensorflow import tf
from tf_trainers.policy.networks import Critic
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.saving.loading import open_checkpoint
from tf_trainers.saving.readers.torch_pickle import read_pt
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec
from tf_trainers.trainers.poca.networks import Group, GroupCritic
from tf_trainers.trainers.sac.networks import Critics

SIGNALS = "curiosity|rnd|gail|GAIL"


def estimates(checkpoint, obs, action):
    """As tests/fixtures/torch_runs/make.py takes them from the original."""
    architecture, rows = checkpoint.architecture, len(action)
    policy = TFPolicy(architecture, seed=0)
    networks, plan, signals = policy.networks, architecture.critic, ["extrinsic"]
    with policy.session.building():
        obs, action = tf.nest.map_structure(tf.constant, (tuple(obs), action))
        if checkpoint.trainer == "sac":
            critics = Critics(networks, plan, signals, architecture.q_shares_encoders)
            memory = tf.zeros((rows, critics.memory_size))
            value, (q1, q2), *_ = critics(obs, action, memory)
            found = {"value": value, "q1": q1, "q2": q2, "target": critics.target_value(obs, memory)}
        else:
            if checkpoint.trainer == "poca":
                critic = GroupCritic(networks, plan, signals)
                mates = tuple(tf.roll(sensor, 1, axis=0)[:, None] for sensor in obs)
                choices = tf.ones((rows, 1, len(policy.spec.actions.branches)), tf.int32)
                group = Group(obs, tf.zeros(rows, bool), mates, action[:, None], choices, tf.ones((rows, 1), bool))
                obs = tf.nest.flatten(group)
            else:
                critic = Critic(networks, networks.body(plan, "critic") if plan else policy.actor.body, signals)
            values = critic(obs, tf.zeros((rows, critic.memory_size)))[0]
            found = {"value": values[:, 0]} | ({"baseline": values[:, 1]} if checkpoint.trainer == "poca" else {})
    variables = {name: value for name, value in checkpoint.variables.items() if not re.search(SIGNALS, name)}
    assert set(variables) <= set(policy.session.variables)
    policy.session.write(variables)
    found = dict(zip(found, policy.session.make_call([], list(found.values()))(), strict=True))
    policy.close()
    return found


def recorded(folder):
    answers = dict(np.load(folder / "answers.npz"))
    return [answers[name] for name in sorted(answers) if name.startswith("obs_")], answers


def assert_gives(checkpoint, obs, answers):
    for name, found in estimates(checkpoint, obs, answers["action"]).items():
        np.testing.assert_allclose(found.ravel(), answers[name].ravel(), atol=2e-5, err_msg=name)


def weights_of(run):
    return {name: module for name, module in read_pt(checkpoint_file(run)).items() if "param_groups" not in module}


def respelt(module, *changes):
    for pattern, replacement in changes:
        module = {re.sub(pattern, replacement, key): value for key, value in module.items()}
    return module


@pytest.mark.parametrize("run", TORCH_RUNS)
def test_critics_give_the_originals_values(run):
    checkpoint = open_checkpoint(checkpoint_file(run))
    assert checkpoint.era == "ML-Agents 0.26 to 1.1"
    assert checkpoint.trainer == {"sac": "sac", "replay": "sac", "poca": "poca"}.get(run, "ppo")
    assert_gives(checkpoint, *recorded(FOLDER / run))


def test_sac_up_to_0_24_has_v_in_the_policy_and_q_under_the_name_that_v_has_later(tmp_path):
    modules = {name: respelt(m, ("_body_endoder", "linear_encoder")) for name, m in weights_of("sac").items()}
    modules["Policy"] |= respelt(modules["Optimizer:value_network"], ("^", "critic."))
    modules["Optimizer:value_network"] = modules.pop("Optimizer:q_network")
    checkpoint = open_checkpoint(write_pt(tmp_path / "old.pt", modules))
    assert checkpoint.era == "ML-Agents 0.23 to 0.24"
    assert_gives(checkpoint, *recorded(FOLDER / "sac"))


def test_in_0_22_the_vector_comes_first_wherever_the_game_has_its_camera(tmp_path):
    modules = weights_of("camera")
    changes = [
        (r"(observation_encoder\.)?processors\.1", "visual_processors.0"),
        ("_body_endoder", "linear_encoder"),
        (r"action_model\._discrete_distribution", "distribution"),
    ]
    old = {"Policy": respelt(modules["Policy"], *changes), "global_step": modules["global_step"]}
    game = BehaviorSpec((SensorSpec((20, 20, 1)), SensorSpec((2,))), ActionSpec(branches=(2,)))
    checkpoint = open_checkpoint(write_pt(tmp_path / "old.pt", old), game=game)
    assert checkpoint.era == "ML-Agents 0.22" and checkpoint.architecture.spec == game
    obs, answers = recorded(FOLDER / "camera")
    assert_gives(checkpoint, obs[::-1], answers)


def test_a_critic_whose_normalizer_was_never_updated_only_clips(tmp_path):
    modules = weights_of("ppo")
    critic = modules["Optimizer:critic"]
    critic |= {key: np.full_like(value, "mean" not in key) for key, value in critic.items() if "normalizer" in key}
    checkpoint = open_checkpoint(write_pt(tmp_path / "old.pt", modules))
    assert checkpoint.architecture.actor.normalize

    vector = np.random.default_rng(0).uniform(-9, 9, (3, 7)).astype(np.float32)
    features = vector.clip(-5, 5)
    for layer in "network_body._body_endoder.seq_layers.0", "network_body._body_endoder.seq_layers.2":
        features = features @ critic[f"{layer}.weight"].T + critic[f"{layer}.bias"]
        features /= 1 + np.exp(-features)
    head = "value_heads.value_heads.extrinsic"
    value = features @ critic[f"{head}.weight"].T + critic[f"{head}.bias"]
    assert_gives(checkpoint, np.hsplit(vector, [4]), {"action": vector[:, :2], "value": value})


def test_a_poca_critic_from_before_0_28_ignores_the_size_of_the_group(tmp_path):
    modules, head = weights_of("poca"), "value_heads.value_heads.extrinsic.weight"
    critic = modules["Optimizer:critic"]
    crowding = 2 * 2 / critic.pop("network_body._current_max_agents") - 1
    share, critic[head] = crowding * critic[head][0, -1], critic[head][:, :-1]
    obs, answers = recorded(FOLDER / "poca")
    answers |= {name: answers[name] - share for name in ("value", "baseline")}
    assert_gives(open_checkpoint(write_pt(tmp_path / "old.pt", modules)), obs, answers)


def test_a_wide_spread_is_not_clipped(tmp_path):
    modules = weights_of("ppo")
    modules["Policy"]["action_model._continuous_distribution.log_sigma"] = [[3.0, -1.0]]
    checkpoint = open_checkpoint(write_pt(tmp_path / "old.pt", modules))
    policy = TFPolicy(checkpoint.architecture, seed=0)
    policy.load_weights({name: checkpoint.variables[name] for name in policy.weight_names})
    with policy.session.building():
        log_std = policy.actor.heads([tf.zeros((1, 16))], tf.ones((1, 7))).log_std
    assert policy.session.make_call([], [log_std])()[0].tolist() == [3, -1]
