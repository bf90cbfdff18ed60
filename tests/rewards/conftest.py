from types import SimpleNamespace

import numpy as np
import pytest

from tf_trainers.experience.steps import Steps
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.rewards import create_reward_signal
from tf_trainers.settings import NetworkSettings, RewardSignalType
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec
from tf_trainers.trainers.optimizer import TFOptimizer

HYBRID = BehaviorSpec((SensorSpec((3,)),), ActionSpec(2, (3, 2)))


def random_steps(spec, seed):
    """Four segments of 7 steps and a closing row. The first ends its episode."""
    rng, steps = np.random.default_rng(seed), Steps.zeros(spec, 32)
    for column in steps.obs:
        column[:] = rng.integers(256, size=column.shape) if column.dtype == np.uint8 else rng.normal(size=column.shape)
    steps.continuous[:] = rng.uniform(-1, 1, steps.continuous.shape)
    steps.unsquashed[:] = 3 * steps.continuous
    for branch, size in enumerate(spec.actions.branches):
        steps.discrete[:, branch] = rng.integers(size, size=32)
    steps.acted[:] = np.arange(32) % 8 < 7
    steps.done[6] = True
    return steps


@pytest.fixture
def make(uncompiled):
    """make("gail", use_vail=True) gives the signal, its policy, some steps of that policy and the expert's."""
    policies = []

    def make(kind, spec=HYBRID, network=None, expert=None, optimizer=TFOptimizer.create_optimizer_op, **settings):
        expert = expert or random_steps(spec, seed=1)
        architecture = Architecture.from_settings(NetworkSettings(hidden_units=4), spec)
        policy = TFPolicy(architecture, 0, demonstrations=SimpleNamespace(load=lambda path: expert))
        policies.append(policy)
        kind = RewardSignalType(kind)
        settings["network_settings"] = NetworkSettings(**{"hidden_units": 8} | (network or {}))
        if kind == RewardSignalType.GAIL:
            settings["demo_path"] = "expert.demo"
        with policy.session.building():
            signal = create_reward_signal(kind, policy, kind.to_settings()(**settings), optimizer)

        def layer(name, inputs, swish=True):
            kernel, bias = policy.session.read([f"{name}/kernel", f"{name}/bias"]).values()
            out = inputs.astype(float) @ kernel + bias
            return out / (1 + np.exp(-out)) if swish else out

        steps = random_steps(spec, seed=0)
        return SimpleNamespace(
            signal=signal,
            policy=policy,
            steps=steps,
            expert=expert,
            layer=layer,
            rewards=lambda of=steps: signal.rewards(of, np.arange(32)),
            train=lambda count=1, on=steps: signal.update(on, np.tile(np.arange(32), (count, 1))),
        )

    yield make
    for policy in policies:
        policy.close()
