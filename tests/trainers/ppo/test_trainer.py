"""What PPO makes of a buffer before it trains on it, on made-up experience."""

from contextlib import closing
from unittest.mock import Mock

import numpy as np
import pytest

from tests.segments import make_segments
from tf_trainers.graph.tensorflow import v1
from tf_trainers.settings import MemorySettings, NetworkSettings, PPOSettings, TrainerSettings
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec
from tf_trainers.trainers.ppo.optimizer_tf import PPOOptimizer
from tf_trainers.trainers.ppo.trainer import PPOTrainer
from tf_trainers.trainers.trainer import TrainerContext

SPEC = BehaviorSpec((SensorSpec((3,)),), ActionSpec(2))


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


def test_side_by_side_the_actor_and_the_critic_learn_what_one_optimizer_teaches_both(tmp_path, monkeypatch, uncompiled):
    def learned(optimizers):
        settings = TrainerSettings(
            hyperparameters=PPOSettings(batch_size=4, buffer_size=16, learning_rate=0.01),
            network_settings=NetworkSettings(hidden_units=4, num_layers=1, normalize=True),
        )
        steps, rng = make_segments(SPEC, [9, 9]), np.random.default_rng(0)
        for column in (*steps.obs, steps.reward, steps.unsquashed):
            column[:] = rng.normal(size=column.shape)
        with closing(PPOTrainer("Toy", SPEC, settings, TrainerContext(tmp_path / "Toy", Mock()))) as trainer:
            trainer.absorb(steps)
            trainer.policy.session.write({"beta1_power": 0.01, "beta2_power": 0.1})  # As loading a checkpoint does.
            trainer.absorb(steps)
            assert (trainer.updates, len(trainer.optimizer.gradient_steps)) == (2, optimizers)
            with trainer.policy.session.graph.as_default():  # What a user's own Saver takes.
                saved = sorted(variable.op.name for variable in v1.global_variables())
            return saved, trainer.policy.session.read()

    saved_apart, apart = learned(optimizers=2)
    monkeypatch.setattr(PPOOptimizer, "create_optimizer_op", staticmethod(v1.train.AdamOptimizer))
    saved_together, together = learned(optimizers=1)
    assert saved_apart == saved_together
    assert apart["critic/extrinsic_value/bias"].all()
    for name, value in apart.items():
        np.testing.assert_allclose(value, together[name], 1e-4, 1e-7, err_msg=name)
