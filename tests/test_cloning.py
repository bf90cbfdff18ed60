from types import SimpleNamespace

import attrs
import numpy as np
import pytest

from tf_trainers.cloning import BCModule
from tf_trainers.experience.steps import Steps
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.sandbox.record import record
from tf_trainers.settings import BehavioralCloningSettings, MemorySettings, NetworkSettings, PPOSettings, SACSettings
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec
from tf_trainers.trainers.optimizer import TFOptimizer

SPEC = BehaviorSpec((SensorSpec((2,)),), ActionSpec(0, (4,)))
LOSS = "Losses/Pretraining Loss"


def episodes(count, length):
    steps = Steps.zeros(SPEC, count * (length + 1))
    steps.episode[:], moment = divmod(np.arange(steps.rows), length + 1)
    steps.acted[:], steps.allowed[:] = moment < length, True
    return steps


@pytest.fixture
def make(uncompiled):
    policies = []

    def make(demos, hyperparameters=None, length=1, previous_action=False, **settings):
        network = NetworkSettings(
            hidden_units=8, num_layers=1, memory=MemorySettings(length, 16) if length > 1 else None
        )
        source = SimpleNamespace(load=lambda path: demos)
        plain = Architecture.from_settings(network, SPEC)
        architecture = attrs.evolve(plain, actor=attrs.evolve(plain.actor, previous_action=previous_action))
        policies.append(policy := TFPolicy(architecture, 0, demonstrations=source))
        cloning = BehavioralCloningSettings("expert.demo", **settings)
        hyperparameters = hyperparameters or PPOSettings(batch_size=20, learning_rate=0.01)
        with policy.session.building():
            return policy, BCModule(policy, cloning, hyperparameters, length, TFOptimizer.create_optimizer_op)

    yield make
    for policy in policies:
        policy.close()


@pytest.fixture
def batches(monkeypatch):
    """The minibatches of each update, which is not run."""
    seen = []
    monkeypatch.setattr("tf_trainers.cloning.GradientSteps.__call__", lambda self, gather, rows: seen.append(rows))
    return seen


@pytest.mark.parametrize(
    ("settings", "length", "shape"),
    [
        ({}, 1, (30, 20)),
        ({"num_epoch": 1, "batch_size": 50}, 1, (4, 50)),
        ({"batch_size": 1000}, 1, (3, 200)),
        ({"samples_per_update": 45}, 1, (6, 20)),
        ({"samples_per_update": 9999}, 1, (30, 20)),
        ({"samples_per_update": 1}, 1, (3, 20)),
        ({"samples_per_update": 1}, 8, (3, 16)),
    ],
)
def test_samples_per_update_is_a_limit_of_at_least_one_batch(make, batches, settings, length, shape):
    make(episodes(20, 10), length=length, **settings)[1].update(0)
    assert batches[0].shape == shape


def test_limited_updates_give_every_step_its_turn(make, batches):
    demos = episodes(20, 10)
    _, cloning = make(demos, samples_per_update=40, num_epoch=2)
    for step in range(5):
        cloning.update(step)
    assert (np.bincount(np.ravel(batches), minlength=demos.rows) == 2 * demos.acted).all()


@pytest.mark.parametrize("count", [20, 2000])
def test_under_sac_the_work_follows_the_updates_and_not_the_size_of_the_demonstration(make, batches, count):
    _, cloning = make(episodes(count, 10), SACSettings(batch_size=20, steps_per_update=10))
    for step in 5000, 5010, 5330:
        cloning.update(step)
    assert [len(rows) for rows in batches] == [3, 3, 3 * 32]


def test_the_rate_fades_to_nothing_and_is_not_saved(make):
    policy, cloning = make(episodes(1, 20), strength=0.5, steps=100, num_epoch=1)
    assert [cloning.learning_rate(step) for step in (0, 75, 100, 500)] == pytest.approx([0.005, 0.00125, 0, 0])
    assert not any("rate" in name for name in policy.session.variables)
    policy.load_weights({"policy/main_graph_0/hidden_0/bias": np.ones(8)})
    before = policy.get_weights()["policy/dense/kernel"]
    assert cloning.update(100) == {LOSS: 0}
    cloning.update(75)
    # Adam's first step moves each weight by the learning rate.
    np.testing.assert_allclose(abs(policy.get_weights()["policy/dense/kernel"] - before), 0.00125, rtol=1e-2)


def test_the_loss_applies_masks_and_leaves_out_padding(make):
    demos = episodes(2, 3)
    demos.allowed[demos.acted, 2:] = False
    # Blank observations give equal logits, so two choices that are left have a chance of a half each.
    assert make(demos, length=8, num_epoch=1)[1].update(0) == pytest.approx({LOSS: np.log(2) / 4})


def test_a_sequence_in_mid_episode_starts_from_the_memory_of_what_came_before(make):
    demos = episodes(10, 8)
    cue = demos.episode % 2
    demos.obs[0][::9] = np.eye(2)[cue[::9]]
    demos.discrete[:, 0] = cue
    _, cloning = make(demos, length=4)
    for step in range(40):
        loss = cloning.update(step)[LOSS]
    assert loss < 0.01  # From a blank memory, the second sequence could only guess: log(2) / 8, or 0.087.


def test_an_old_policy_is_shown_the_experts_previous_action(make):
    demos = episodes(10, 4)
    demos.discrete[:, 0] = np.where(demos.acted, demos.episode % 4, 0)  # Nothing observed tells which.
    _, cloning = make(demos, length=4, previous_action=True)
    for step in range(40):
        loss = cloning.update(step)[LOSS]
    assert loss < 0.2  # Guessing every step costs log(4) / 4, or 0.35, and guessing only the first 0.087.


def test_the_old_offline_trainer_learns_by_cloning_alone(play, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A flat config also publishes to models/ and summaries/.
    demo = str(record(tmp_path / "Hybrid.demo", "--game", "hybrid", steps=2000))
    section = {"trainer": "offline_bc", "demo_path": demo, "batch_size": 64, "batches_per_epoch": 5}
    section |= {"learning_rate": 0.003, "hidden_units": 32, "num_layers": 2, "max_steps": 5000, "summary_freq": 1000}
    played = play("hybrid", config={"default": section})
    assert played.reward() > 0.9


def test_sac_clones_and_takes_every_signal(play, tmp_path, uncompiled):
    demo = str(record(tmp_path / "Pick.demo", "--game", "pick", steps=1000))
    faint = {"strength": 1e-4, "encoding_size": 8}
    settings = {
        "trainer_type": "sac",
        "hyperparameters": {"batch_size": 64, "learning_rate": 3e-5, "steps_per_update": 8},
        "network_settings": {"hidden_units": 32, "num_layers": 1},
        "reward_signals": {"curiosity": faint, "rnd": faint, "gail": faint | {"demo_path": demo}},
        "behavioral_cloning": {"demo_path": demo, "strength": 100},
        "max_steps": 2500,
    }
    assert play("pick", config={"behaviors": {"Pick": settings}}).reward() > 0.85
