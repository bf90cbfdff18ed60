"""What PPO makes of a buffer before it trains on it, on made-up experience."""

from contextlib import closing
from unittest.mock import Mock

import numpy as np
import pytest

from tests.segments import make_segments
from tf_trainers.errors import DivergenceError
from tf_trainers.graph.aside import StepsAside
from tf_trainers.graph.tensorflow import v1
from tf_trainers.settings import MemorySettings, NetworkSettings, PPOSettings, TrainerSettings
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec
from tf_trainers.trainers import placement
from tf_trainers.trainers.ppo.optimizer_tf import PPOOptimizer
from tf_trainers.trainers.ppo.trainer import PPOTrainer
from tf_trainers.trainers.trainer import TrainerContext

SPEC = BehaviorSpec((SensorSpec((3,)),), ActionSpec(2))
CAMERA = BehaviorSpec((SensorSpec((20, 20, 3)), SensorSpec((3,))), ActionSpec(2))


@pytest.mark.parametrize(("stops_at_done", "future"), [(True, 0), (False, 10)])
def test_returns_hold_the_groups_reward_and_advantages_leave_out_padding(tmp_path, uncompiled, stops_at_done, future):
    settings = TrainerSettings(
        hyperparameters=PPOSettings(batch_size=4, buffer_size=4, lambd=1.0),
        network_settings=NetworkSettings(hidden_units=4, num_layers=1, memory=MemorySettings(4, 4)),
    )
    steps = make_segments(SPEC, [2, 1], memory_size=4)
    steps.reward[:], steps.group_reward[:] = [1, 0, 0, 2, 0], [0, 4, 0, 1, 0]
    with closing(PPOTrainer("Toy", SPEC, settings, TrainerContext(tmp_path / "Toy", Mock()))) as trainer:
        signal = trainer.optimizer.reward_signals["extrinsic"]
        signal.gamma, signal.stops_at_done = 0.5, stops_at_done
        head = "critic/extrinsic_value"
        trainer.policy.session.write({f"{head}/kernel": np.zeros((2, 1)), f"{head}/bias": [10.0]})
        trainer.optimizer.update = Mock(return_value={})
        trainer.absorb(steps)

    rollout = trainer.optimizer.update.call_args.args[0]
    returns = np.array([1 + 4 / 2 + future / 4, 4 + future / 2, 3 + future / 2])
    np.testing.assert_allclose(rollout.returns[steps.acted, 0], returns, rtol=1e-5)
    np.testing.assert_allclose(rollout.advantage[steps.acted], (returns - returns.mean()) / returns.std(), rtol=1e-4)


def learned(folder, spec=SPEC):
    """The names that a user's own Saver would take, the variables after two updates, and the critic's losses."""
    settings = TrainerSettings(
        hyperparameters=PPOSettings(batch_size=5, buffer_size=16, learning_rate=0.01),
        network_settings=NetworkSettings(hidden_units=4, num_layers=1, normalize=True),
    )
    steps, rng, stats = make_segments(spec, [9, 9]), np.random.default_rng(0), Mock()
    for column in (*steps.obs, steps.reward, steps.unsquashed):
        column[:] = rng.normal(size=column.shape)
    with closing(PPOTrainer("Toy", spec, settings, TrainerContext(folder / "Toy", stats))) as trainer:
        session = trainer.policy.session
        trainer.absorb(steps)
        session.write({"beta1_power": 0.01, "beta2_power": 0.1})  # As loading a checkpoint does.
        trainer.absorb(steps._replace(obs=tuple(2 * obs + 1 for obs in steps.obs)))  # This moves the normalizer.
        trainer.save_model()
        with session.graph.as_default():
            saved = sorted(variable.op.name for variable in v1.global_variables())
        losses = [call.args[1] for call in stats.add_stat.call_args_list if call.args[0] == "Losses/Value Loss"]
        return saved, session.read(), losses


@pytest.mark.parametrize(
    ("spec", "during_play"), [(SPEC, False), (SPEC, True), (CAMERA, True)], ids=["at once", "during play", "in halves"]
)
def test_the_critic_aside_learns_what_one_step_teaches_both(tmp_path, monkeypatch, uncompiled, spec, during_play):
    monkeypatch.setattr("tf_trainers.trainers.ppo.trainer.has_slow_critic", lambda *_: during_play)
    monkeypatch.setattr(placement, "usable_cores", lambda: 2)
    start = Mock(side_effect=StepsAside._start)
    monkeypatch.setattr(StepsAside, "_start", lambda *arguments: start(*arguments))
    names, apart, losses = learned(tmp_path / "apart", spec)

    monkeypatch.setattr(placement, "usable_cores", lambda: 4)
    monkeypatch.setattr(PPOOptimizer, "create_optimizer_op", staticmethod(v1.train.AdamOptimizer))
    joint_names, joint, joint_losses = learned(tmp_path / "joint", spec)

    assert start.call_count == len(losses) == 2
    assert names == joint_names
    assert losses == pytest.approx(joint_losses, rel=1e-4)
    assert apart["critic/extrinsic_value/bias"].all()
    # Halves sum in another order, and Adam magnifies the rounding of a tiny gradient. One step moves a weight by 0.01.
    tolerance = 2e-3 if spec is CAMERA else 1e-4
    for name, value in apart.items():
        np.testing.assert_allclose(value, joint[name], 1e-3, tolerance, err_msg=name)


def test_a_critic_that_diverges_during_the_last_play_is_not_saved(tmp_path, monkeypatch, uncompiled):
    monkeypatch.setattr("tf_trainers.trainers.ppo.trainer.has_slow_critic", lambda *_: True)
    settings = TrainerSettings(hyperparameters=PPOSettings(batch_size=8, buffer_size=16))
    steps, weights = make_segments(SPEC, [9, 9]), "critic/extrinsic_value/kernel"
    with closing(PPOTrainer("Toy", SPEC, settings, TrainerContext(tmp_path / "Toy", Mock()))) as trainer:
        finish = trainer.optimizer.finish_update
        sound = trainer.policy.session.read([weights])[weights]
        trainer.absorb(steps)
        assert trainer.policy.session.read([weights])[weights].tolist() != sound.tolist()
        trainer.optimizer.finish_update = lambda: finish() | {"Losses/Value Loss": np.inf}
        with pytest.raises(DivergenceError, match="Training of Toy diverged"):
            trainer.save_model()
    np.testing.assert_array_equal(v1.train.load_variable(str(tmp_path / "Toy" / "Toy-18.ckpt"), weights), sound)
