import numpy as np
import pytest

from tf_trainers.errors import ConfigError
from tf_trainers.experience.steps import Steps
from tf_trainers.graph.function import Function
from tf_trainers.graph.tensorflow import tf
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.settings import NetworkSettings
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec
from tf_trainers.trainers.poca.networks import Group, GroupCritic

SPEC = BehaviorSpec((SensorSpec((3,)), SensorSpec((2, 2)), SensorSpec((1,), is_goal=True)), ActionSpec(1, (3,)))


def make_critic(units):
    policy = TFPolicy(Architecture.from_settings(NetworkSettings(hidden_units=units), SPEC), seed=1)
    with policy.session.building():
        return policy.session, GroupCritic(policy.networks, policy.architecture.critic, ["extrinsic"])


def test_what_the_value_and_the_baseline_may_depend_on():
    session, critic = make_critic(8)
    rng, steps = np.random.default_rng(0), Steps.zeros(SPEC, 7, mates=3)
    mates = steps.mates
    for column in (*steps.obs, *mates.obs, mates.unsquashed):
        column[:] = rng.normal(size=column.shape[1:])
    mates.present[:, :2] = True
    for column in (*mates.obs, mates.unsquashed):
        column[1] = column[1, [1, 0, 2]]
        column[2, 2] = 5
    mates.discrete[3, 0] = 2
    steps.obs[0][[4, 6]] += 1
    mates.fallen[5:] = True

    function = Function(session, lambda memory, *inputs: [critic(inputs, memory)[0]], compiled=False)
    [found] = function(steps.memory, *tf.nest.flatten(Group.of(steps)))
    plain, reordered, other_padding, other_action, other_obs, fallen, fallen_elsewhere = found
    np.testing.assert_allclose([reordered, other_padding, fallen], [plain, plain, fallen_elsewhere], atol=1e-6)
    assert np.isclose(other_action, plain, atol=1e-6).tolist() == [True, False]
    assert not np.isclose([other_obs, fallen], plain, atol=1e-6).any()


def test_a_width_that_the_heads_cannot_share_is_refused():
    with pytest.raises(ConfigError, match="hidden_units to be a multiple of 4"):
        make_critic(10)
