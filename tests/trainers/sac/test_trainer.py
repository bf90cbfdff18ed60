"""SAC's trainer and optimizer on made-up experience, with no game."""

import re
from collections import Counter
from contextlib import ExitStack, closing
from unittest.mock import Mock

import numpy as np
import pytest

from tests.segments import make_segments
from tf_trainers.errors import DivergenceError
from tf_trainers.experience.steps import Ending
from tf_trainers.graph.function import Function
from tf_trainers.graph.tensorflow import v1
from tf_trainers.saving.model_saver import TFModelSaver
from tf_trainers.settings import MemorySettings, NetworkSettings, SACSettings, ScheduleType, TrainerSettings
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec
from tf_trainers.trainers.sac.optimizer_tf import SACOptimizer
from tf_trainers.trainers.sac.trainer import SACTrainer
from tf_trainers.trainers.trainer import TrainerContext

SPEC = BehaviorSpec((SensorSpec((3,)),), ActionSpec(2))
HYBRID = BehaviorSpec(SPEC.sensors, ActionSpec(2, (2, 3)))


class Uncompiled(SACTrainer):
    """Compiling takes longer than the few steps that these tests make."""

    optimizer_class = SACOptimizer

    def create_sac_optimizer(self):
        self.policy.compiled = False
        return self.optimizer_class(self.policy, self.settings)


class CountingOptimizer(SACOptimizer):
    def __init__(self, policy, settings):
        super().__init__(policy, settings)
        self.counts = Counter()
        self.reward_signals["extrinsic"].update = lambda steps, batches: self._count("signal", batches)

    def update(self, replay, batches, step):
        return self._count("policy", batches)

    def _count(self, name, batches):
        assert batches.shape[1] == self.hyperparameters.batch_size
        self.counts[name] += len(batches)
        return {}


class Counting(Uncompiled):
    optimizer_class = CountingOptimizer


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.setattr(TFModelSaver, "export", lambda *args: None)

    def make(kind=Uncompiled, spec=SPEC, resuming=False, network=None, behavior=None, **hyperparameters):
        settings = TrainerSettings(
            trainer_type="sac",
            hyperparameters=SACSettings(**{"batch_size": 8, "buffer_size": 100} | hyperparameters),
            network_settings=NetworkSettings(hidden_units=8, num_layers=1, **network or {}),
            **behavior or {},
        )
        context = TrainerContext(tmp_path / "Toy", Mock(), resuming=resuming)
        return trainers.enter_context(closing(kind("Toy", spec, settings, context)))

    with ExitStack() as trainers:
        yield make


@pytest.mark.parametrize("threaded", [False, True])
def test_gradient_steps_are_as_many_as_the_config_asks_across_a_resume(make, threaded):
    rates = {"steps_per_update": 2.5, "reward_signal_steps_per_update": 0.05, "buffer_init_steps": 20}
    first = make(Counting, behavior={"threaded": threaded}, **rates)
    for length in (3, 14, 1, 9, 76):
        first.absorb(make_segments(SPEC, [length]))
    first.save_model()
    assert first.optimizer.counts == {"policy": 83 // 2.5, "signal": 83 * 20}

    second = make(Counting, resuming=True, behavior={"threaded": threaded}, **rates)
    for length in (5, 2, 10):  # The first two do not yet fill a batch.
        second.absorb(make_segments(SPEC, [length]))
    second.save_model()
    assert first.optimizer.counts + second.optimizer.counts == {"policy": 100 / 2.5, "signal": 100 * 20}


def test_the_buffer_survives_max_steps_and_the_config_sets_the_learning_rate(make):
    first = make(Counting, behavior={"max_steps": 50}, save_replay_buffer=True, learning_rate=0.5)
    first.absorb(make_segments(SPEC, [30, 30]))
    first.absorb(make_segments(SPEC, [7]))
    first.save_model()
    second = make(Counting, resuming=True, save_replay_buffer=True, learning_rate=0.25)
    assert second.step == second.replay.held == 60
    assert second.policy.session.tf_session.run(second.optimizer.learning_rate) == 0.25


def test_a_trainer_that_gets_no_more_steps_still_makes_its_timed_save_once(make, monkeypatch, tmp_path):
    monkeypatch.setattr("tf_trainers.trainers.rl_trainer.AUTOSAVE_SECONDS", 0)
    resting = make(Counting)
    resting.absorb(make_segments(SPEC, [5]))
    for _ in range(3):
        resting.advance()
    assert resting.saves == 1
    assert (tmp_path / "Toy/autosave/Toy-5.ckpt.json").exists()


def test_variables_have_the_originals_names_and_the_target_starts_as_a_copy(make):
    spec = BehaviorSpec((SensorSpec((20, 20, 3), is_bytes=True), *SPEC.sensors), SPEC.actions)
    weights = make(spec=spec, network={"normalize": True, "memory": MemorySettings(4, 6)}).policy.session.read()
    shapes = {
        "critic/value/main_graph_0_encoder0/conv_2/kernel": (4, 4, 16, 32),
        "critic/value/encoder/hidden_0/kernel": (32 + 3, 8),
        "critic/value/lstm_value/rnn/basic_lstm_cell/kernel": (8 + 3, 12),
        "critic/value/extrinsic_value/kernel": (3, 1),
        "critic/q/q2_encoding/q2_encoder/hidden_0/kernel": (32 + 3 + 2, 8),
        "critic/q/q2_encoding/lstm_q2/rnn/basic_lstm_cell/bias": (12,),
        "critic/q/q1_encoding/extrinsic_q1/kernel": (3, 1),
        "policy/log_std/kernel": (3, 2),
        "log_ent_coef": (),
    }
    assert {name: weights[name].shape for name in shapes} == shapes
    assert not [name for name in weights if name.startswith("critic/q") and "conv" in name]
    assert [name for name in weights if "running_mean" in name] == ["running_mean"]
    copies = [name for name in weights if name.startswith("target_network/")]
    assert len(copies) == 10
    for name in copies:
        np.testing.assert_array_equal(weights[name], weights[name.removeprefix("target_network/")])


def test_one_step_against_numpy_with_another_optimizer(make):
    names = []

    class Plain(SACOptimizer):
        @classmethod
        def create_optimizer_op(cls, learning_rate, name="Adam"):
            names.append(name)
            return v1.train.GradientDescentOptimizer(learning_rate)

    kind = type("Trainer", (Uncompiled,), {"optimizer_class": Plain})
    trainer = make(kind, tau=0.25, learning_rate=0.2, learning_rate_schedule=ScheduleType.LINEAR, init_entcoef=0.5)
    assert sorted(names) == ["sac_entropy_opt", "sac_policy_opt", "sac_value_opt"]
    optimizer, session = trainer.optimizer, trainer.policy.session
    optimizer._rng = Mock(standard_normal=lambda shape, dtype: np.full(shape, 0.7, dtype))
    session.write({"target_network/critic/value/extrinsic_value/bias": [3.0]})
    steps = make_segments(SPEC, [3, 3], [Ending.DONE, Ending.INTERRUPTED])
    before = session.read()
    stats = optimizer.update(optimizer.with_critic_memory(steps), np.arange(8)[None], step=250_000)
    after = session.read()

    def layer(name, x):
        return x @ before[f"{name}/kernel"] + before[f"{name}/bias"]

    def network(scope, hidden, head, *inputs):
        x = layer(f"{scope}/{hidden}/hidden_0", np.hstack(inputs))
        return layer(f"{scope}/{head}", x / (1 + np.exp(-x)))

    def q(name, action):
        return network(f"critic/q/{name}_encoding", f"{name}_encoder", f"extrinsic_{name}", obs, action)[:, 0]

    rows = np.flatnonzero(steps.acted)
    obs = steps.obs[0][rows]
    future = network("target_network/critic/value", "encoder", "extrinsic_value", steps.obs[0][rows + 1])[:, 0]
    target = steps.reward[rows] + 0.99 * future * [1, 1, 0, 1, 1, 1]  # A time limit leaves the future as it is.
    q_losses = [np.mean((q(name, steps.continuous[rows]) - target) ** 2) / 2 for name in ("q1", "q2")]
    mean, log_std = (network("policy", "main_graph_0", head, obs) for head in ("mu", "log_std"))
    action = np.tanh(mean + np.exp(log_std) * 0.7)
    entropy = (0.7**2 / 2 + log_std + np.log(2 * np.pi) / 2 + np.log(1 - action**2)).sum(axis=1)
    soft_value = np.minimum(q("q1", action), q("q2", action)) + 0.5 * entropy
    value = network("critic/value", "encoder", "extrinsic_value", obs)[:, 0]
    expected = {
        "Losses/Q1 Loss": q_losses[0],
        "Losses/Q2 Loss": q_losses[1],
        "Losses/Value Loss": sum(q_losses) + np.mean((value - soft_value) ** 2) / 2,
        "Losses/Policy Loss": -soft_value.mean(),
        "Policy/Entropy Coeff": 0.5,
        "Policy/Extrinsic Value Estimate": value.mean(),
        "Policy/Learning Rate": 0.1,
    }
    assert stats == pytest.approx(expected, rel=1e-4)
    assert after["log_ent_coef"] - before["log_ent_coef"] == pytest.approx(-0.1 * (entropy.mean() + 2), rel=1e-4)
    bias = "critic/value/extrinsic_value/bias"
    assert after[bias] == pytest.approx(-0.1 * np.mean(value - soft_value), rel=1e-4)
    assert after[f"target_network/{bias}"] == pytest.approx(0.75 * 3 + 0.25 * after[bias])


def test_critics_memory_runs_through_an_episode_and_training_starts_from_it(make):
    trainer = make(spec=HYBRID, network={"memory": MemorySettings(4, 6)})
    optimizer, critics = trainer.optimizer, trainer.optimizer.critics

    def both_ways(memory, continuous, obs):
        taken = critics([obs], continuous, memory, 13)
        return [taken.memory, taken.q[1], critics.q_instead(taken, continuous, memory, 13)[1]]

    whole = make_segments(HYBRID, [12], memory_size=6)
    unroll = Function(trainer.policy.session, both_ways, compiled=False)
    after, q, q_instead = unroll(np.zeros((13, 18), np.float32), whole.continuous, whole.obs[0])
    np.testing.assert_allclose(q_instead, q, atol=1e-6)

    # The same episode as two segments, and then another one under the same number.
    early, late = whole.take(np.arange(7)), whole.take(np.arange(6, 13))
    early.acted[-1] = False
    stored = [optimizer.with_critic_memory(steps).critic_memory for steps in (early, late, early)]
    assert np.abs(after[5]).min() > 0 and not stored[0][0].any()
    np.testing.assert_allclose(stored[0][1:], after[:6], atol=1e-6)
    np.testing.assert_allclose(stored[1], after[5:12], atol=1e-6)
    np.testing.assert_array_equal(stored[2], stored[0])

    # With no learning, a sequence from the middle of the episode gives the same Q loss as the whole of it does.
    trainer.settings.hyperparameters.learning_rate = 0.0
    trainer.policy.session.write({"target_network/critic/value/extrinsic_value/kernel": np.zeros((3, 1))})
    stats = optimizer.update(optimizer.with_critic_memory(late), np.array([[4, 5, 6, 6]]), step=0)
    chosen = [(q[row, 0, whole.discrete[row] + [0, 2]]).mean() for row in (10, 11)]
    assert stats["Losses/Q2 Loss"] == pytest.approx(np.mean((chosen - whole.reward[10:12]) ** 2) / 2, rel=1e-4)


def test_divergence_keeps_the_last_sound_weights_and_buffer(make):
    trainer = make(save_replay_buffer=True, steps_per_update=10, behavior={"checkpoint_interval": 20})
    trainer.absorb(make_segments(SPEC, [20]))
    sound = trainer.policy.get_weights()
    huge = make_segments(SPEC, [90])
    huge.reward[:] = 1e30
    with pytest.raises(DivergenceError, match=r"Toy diverged by step 110\. Losses/"):
        trainer.absorb(huge)
    trainer.save_model()
    resumed = make(resuming=True, save_replay_buffer=True)
    assert resumed.replay.held == 20
    np.testing.assert_equal(resumed.policy.get_weights(), sound)


@pytest.mark.parametrize("layers", [1, 2])
@pytest.mark.parametrize("camera_is_goal", [False, True])
def test_the_critics_of_a_hypernetwork_see_a_camera(tmp_path, layers, camera_is_goal):
    sensors = SensorSpec((20, 20, 1), is_goal=camera_is_goal), SensorSpec((2,), is_goal=not camera_is_goal)
    spec = BehaviorSpec(sensors, SPEC.actions)
    settings = TrainerSettings(
        trainer_type="sac",
        hyperparameters=SACSettings(batch_size=8, buffer_size=100),
        network_settings=NetworkSettings(hidden_units=8, num_layers=layers),
    )
    with closing(Uncompiled("Toy", spec, settings, TrainerContext(tmp_path / "Toy", Mock()))) as trainer:
        before = trainer.policy.session.read()
        replay = trainer.replay.ring.resized(9)
        replay.steps.acted[:] = True
        for obs in replay.steps.obs:
            obs[:] = np.random.default_rng(0).random(obs.shape)
        trainer.optimizer.update(replay, np.arange(8)[None], 0)
        after = trainer.policy.session.read()
    camera = [name for name in before if re.fullmatch(r"critic/value/main_graph_0_encoder0/.*/kernel", name)]
    assert camera
    assert all((after[name] != before[name]).any() for name in camera)
