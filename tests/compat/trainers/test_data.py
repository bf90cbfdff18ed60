import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlagents_envs.communicator_objects.brain_parameters_pb2 import BrainParametersProto
from mlagents_envs.communicator_objects.demonstration_meta_pb2 import DemonstrationMetaProto

from mlagents.trainers.agent_processor import AgentManagerQueue
from mlagents.trainers.behavior_id_utils import BehaviorIdentifiers
from mlagents.trainers.buffer import AgentBuffer, AgentBufferField, BufferException, BufferKey
from mlagents.trainers.conversion import to_buffer, to_records, to_spec, to_steps
from mlagents.trainers.demo_loader import demo_to_buffer, load_demonstration, write_demo
from mlagents.trainers.policy.tf_policy import TFPolicy
from mlagents.trainers.ppo.trainer import PPOTrainer, get_gae
from mlagents.trainers.sac.trainer import SACTrainer
from mlagents.trainers.trajectory import AgentExperience, ObsUtil, SplitObservations, Trajectory
from mlagents_envs.base_env import ActionSpec, BehaviorSpec, DecisionSteps, ObservationSpec
from tf_trainers.demos import read_demonstration
from tf_trainers.demos.container import Container
from tf_trainers.errors import GameError
from tf_trainers.experience.steps import Ending
from tf_trainers.sandbox.record import record

SPEC = BehaviorSpec([(1,), (2,)], ActionSpec.create_discrete([2, 3]))


def trajectory(first, length, done=False, interrupted=False):
    """Step n sees n everywhere, and earns n."""

    def obs(n):
        return [np.full(1, n, np.float32), np.full(2, n, np.float32)]

    log_probs, mask = np.log([0.4, 0.6, 0.2, 0.0001, 0.8]), [[False, False], [False, True, False]]
    steps = [
        AgentExperience(obs(n), n, False, np.array([1, 2]), log_probs, None, mask, np.zeros(2), False, None)
        for n in range(first, first + length)
    ]
    steps[-1] = steps[-1]._replace(done=done, interrupted=interrupted)
    return Trajectory(steps, obs(first + length), "agent", "Mine")


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(1, 12), st.integers(1, 5))
def test_sequences_match_slices(size, length):
    values = list(range(1, size + 1))
    field = AgentBufferField(values)
    assert field.get_batch(None, length).tolist() == [0] * (-size % length) + values
    windows = [value for start in range(size - length + 1) for value in values[start : start + length]]
    assert field.get_batch(None, length, sequential=False).tolist() == windows
    with pytest.raises(BufferException):
        field.get_batch(size + 1, length)


def test_a_buffer_keeps_its_fields_aligned():
    buffer = trajectory(0, 7).to_agentbuffer()
    buffer.truncate(5, sequence_length=2)
    buffer.shuffle(2)
    file, loaded = io.BytesIO(), AgentBuffer()
    buffer.sample_mini_batch(20, 2).save_to_file(file)
    loaded.load_from_file(file)
    rewards = np.array(loaded[BufferKey.ENVIRONMENT_REWARDS])
    assert {tuple(pair) for pair in rewards.reshape(10, 2)} <= {(3, 4), (5, 6)}
    np.testing.assert_array_equal(np.array(loaded["vector_obs"])[:, 0], rewards)


def test_a_padded_buffer_becomes_segments_and_back():
    buffer = AgentBuffer()
    for part in trajectory(1, 3, done=True), trajectory(10, 2):
        part.to_agentbuffer().resequence_and_append(buffer, training_length=2)
    steps, rows = to_steps(buffer, to_spec(SPEC), 0)
    assert rows.tolist() == [0, 1, 2, 3, 5, 6]
    assert steps.obs[1][:, 1].tolist() == [0, 1, 2, 3, 4, 10, 11, 12]
    assert steps.acted.tolist() == [0, 1, 1, 1, 0, 1, 1, 0]
    assert steps.ending[[4, 7]].tolist() == [Ending.DONE, Ending.NONE]
    assert steps.allowed[1].tolist() == [1, 1, 1, 0, 1]
    np.testing.assert_allclose(np.exp(steps.log_prob[1]), [0.6, 0.8], rtol=1e-6)
    assert [after[0] for after in to_buffer(steps)["next_vector_in"]] == [2, 3, 4, 11, 12]
    del buffer["actions"]
    with pytest.raises(BufferException, match="'actions'"):
        to_steps(buffer, to_spec(SPEC), 0)


def test_a_trainer_learns_from_a_queue(small, tmp_path):
    trainer = PPOTrainer("Mine", 5, small(), True, False, 0, tmp_path / "Mine")
    name = BehaviorIdentifiers.from_name_behavior_id("Mine?team=2")
    trainer.add_policy(name, trainer.create_policy(name, SPEC))
    played, published = AgentManagerQueue("Mine"), AgentManagerQueue("Mine")
    trainer.subscribe_trajectory_queue(played)
    trainer.publish_policy_queue(published)
    for part in trajectory(1, 2), trajectory(3, 2, done=True, interrupted=True):
        played.put(part)
    trainer.advance()
    assert (trainer.get_step, list(trainer.reward_buffer), published.empty()) == (4, [10], True)
    assert not any(trainer.update_buffer["done"])  # A time limit is no true ending.
    played.put(trajectory(0, 30))
    trainer.advance()
    assert published.get_nowait() is trainer.policy and not trainer.update_buffer

    part = trajectory(0, 4)
    batch, optimizer = part.to_agentbuffer(), trainer.optimizer
    batch["advantages"], batch["extrinsic_returns"] = [0.0] * 4, [5.0] * 4
    values, last = optimizer.get_trajectory_value_estimates(batch, part.next_obs, done=True)
    loss = optimizer.update(batch, 4)["Losses/Value Loss"]
    assert last == {"extrinsic": 0} and loss == pytest.approx(np.mean((values["extrinsic"] - 5) ** 2), rel=1e-4)
    assert optimizer.reward_signals["extrinsic"].evaluate_batch(batch).scaled_reward.tolist() == [0, 1, 2, 3]
    with pytest.warns(DeprecationWarning, match="tf_optimizer_op"):
        assert optimizer.tf_optimizer is optimizer.tf_optimizer_op
    assert optimizer.core.uses_plain_adam  # Or scripts would never have actor and critic learn apart.
    with pytest.raises(AttributeError, match=r"graph tensors.*create_optimizer_op"):
        _ = optimizer.update_batch


def test_a_script_fills_saves_and_reloads_the_replay_buffer(small, tmp_path):
    trainer = SACTrainer("Mine", 5, small("sac"), True, False, 0, tmp_path / "Mine")
    name = BehaviorIdentifiers.from_name_behavior_id("Mine?team=0")
    trainer.add_policy(name, trainer.create_policy(name, SPEC))
    trainer.update_buffer = trajectory(1, 3, done=True).to_agentbuffer()
    trainer.save_replay_buffer()
    trainer.update_buffer = AgentBuffer()
    assert not trainer.update_buffer
    trainer.load_replay_buffer()
    assert list(trainer.update_buffer[BufferKey.ENVIRONMENT_REWARDS]) == [1, 2, 3]


def test_advantages_by_hand():
    advantages = get_gae(np.array([1.0, 2.0]), np.array([0.5, 1.0]), value_next=4, gamma=0.5, lambd=0.5)
    assert advantages.tolist() == [1 + 0.25 * 3, 3]


def test_what_an_environment_sends_is_checked_and_turned_channels_last():
    spec = BehaviorSpec([ObservationSpec((3, 4, 5), (1, 2, 2))], ActionSpec.create_discrete([2]))
    image = np.random.default_rng(0).random((1, 3, 4, 5), np.float32)

    def convert(obs, mask=None):
        return to_records(DecisionSteps([obs], np.zeros(1), np.zeros(1), mask), spec)

    assert to_spec(spec).sensors[0].shape == (4, 5, 3)
    assert convert(image).obs[0][0, 1, 2, 0] == image[0, 0, 1, 2]
    for cause, arguments in {"shapes": [image[0]], "NaN": [image * np.nan], "mask": [image, [[[True, True]]]]}.items():
        with pytest.raises(GameError, match=cause):
            convert(*arguments)


def test_demonstrations_as_buffers_and_as_messages(tmp_path):
    path = record(tmp_path / "first.demo", "--game", "pick", "--protocol", "1.5.0", steps=20)
    steps = read_demonstration(path).steps
    spec, buffer = demo_to_buffer(path, 1)
    np.testing.assert_array_equal(buffer[BufferKey.DISCRETE_ACTION], steps.discrete[steps.acted])
    np.testing.assert_array_equal(buffer[ObsUtil.get_name_at(0)], steps.obs[0][steps.acted])
    with pytest.raises(RuntimeError, match="actions"):
        demo_to_buffer(path, 1, spec._replace(action_spec=ActionSpec.create_continuous(7)))

    loaded_spec, pairs, count = load_demonstration(path)
    assert loaded_spec.observation_shapes == spec.observation_shapes
    brain = BrainParametersProto.FromString(Container(path).brain)
    write_demo(tmp_path / "copy.demo", DemonstrationMetaProto(api_version=1, number_steps=count), brain, pairs)
    np.testing.assert_equal(read_demonstration(tmp_path / "copy.demo").steps, steps)
    write_demo(tmp_path / "copy.demo", DemonstrationMetaProto(api_version=9), brain, pairs)
    with pytest.raises(RuntimeError, match="format version is 9"):
        load_demonstration(tmp_path / "copy.demo")


def seeing(observations):
    """A trajectory of `SPEC`'s actions. The last observation follows the last step."""
    *before, after = observations
    whole = trajectory(0, len(before))
    steps = [step._replace(obs=obs) for step, obs in zip(whole.steps, before, strict=True)]
    return whole._replace(steps=steps, next_obs=after)


@pytest.mark.parametrize("shapes", [[(1,), (8, 4)], [(8, 4), (1,)], [(8, 4)], [(8, 4), (5, 5, 3)]])
def test_a_buffer_sensor_goes_through_a_buffer_and_back(shapes):
    rng = np.random.default_rng(0)
    observations = [[rng.random(shape, np.float32) for shape in shapes] for _ in range(4)]
    buffer = seeing(observations).to_agentbuffer()
    steps, _ = to_steps(buffer, to_spec(BehaviorSpec(shapes, SPEC.action_spec)), 0)
    np.testing.assert_equal(list(steps.obs), [np.array(column) for column in zip(*observations, strict=True)])
    for key in "vector_obs", "visual_obs0", "next_visual_obs0":
        np.testing.assert_array_equal(to_buffer(steps)[key], buffer[key], strict=True)


@pytest.mark.parametrize("batch", [(), (7,)])
@pytest.mark.parametrize("shapes", [[(2,), (8, 4), (1,)], [(3,), (8, 4)], [(5, 5, 3)], [(3,), (5, 5, 3)]])
def test_a_script_splits_one_agents_observations_or_a_batch(batch, shapes):
    vector, others = SplitObservations.from_observations([np.zeros((*batch, *shape)) for shape in shapes])
    assert vector.shape == (*batch, sum(shape[0] for shape in shapes if len(shape) == 1))
    assert [each.shape for each in others] == [(*batch, *shape) for shape in shapes if len(shape) > 1]


def test_a_demonstration_with_a_buffer_sensor(tmp_path):
    path = record(tmp_path / "seek.demo", "--game", "seek", "--protocol", "1.5.0", steps=20)
    steps, (_, buffer) = read_demonstration(path).steps, demo_to_buffer(path, 1)
    np.testing.assert_array_equal(buffer["vector_obs"], steps.obs[0][steps.acted])
    np.testing.assert_array_equal(buffer["visual_obs0"], steps.obs[1][steps.acted])


@pytest.mark.parametrize("shape", [(3, 20, 22), (20, 20, 20)])
def test_channels_first_trajectories_mean_the_same_as_channels_last(small, tmp_path, shape):
    images = np.random.default_rng(0).random((3, *shape), np.float32)
    first, last = seeing(images[:, None]), seeing(images.transpose(0, 2, 3, 1)[:, None])
    values = []
    for part, properties in (first, (1, 2, 2)), (last, (2, 2, 1)):
        trainer = PPOTrainer("Mine", 5, small(), True, False, 0, tmp_path / "Mine")
        name, queue = BehaviorIdentifiers.from_name_behavior_id("Mine"), AgentManagerQueue("Mine")
        spec = BehaviorSpec([ObservationSpec(part.next_obs[0].shape, properties)], SPEC.action_spec)
        trainer.add_policy(name, trainer.create_policy(name, spec))
        trainer.subscribe_trajectory_queue(queue)
        queue.put(part)
        trainer.advance()
        np.testing.assert_array_equal(trainer.core.buffer[0].obs[0], images.transpose(0, 2, 3, 1))
        np.testing.assert_array_equal(trainer.update_buffer["visual_obs0"], [step.obs[0] for step in part.steps])
        values.append(trainer.optimizer.get_trajectory_value_estimates(part.to_agentbuffer(), part.next_obs, False))
    np.testing.assert_equal(*values)


def test_a_demonstration_takes_the_expected_layout_and_either_is_read(small, tmp_path):
    path = record(tmp_path / "signal.demo", "--game", "signal", "--protocol", "1.5.0", steps=5)
    spec, last = demo_to_buffer(path, 1)
    sensors = [
        ObservationSpec((each.shape[2], *each.shape[:2]), (1, 2, 2)) if len(each.shape) == 3 else each
        for each in spec.observation_specs
    ]
    expected = BehaviorSpec(sensors, spec.action_spec)
    returned, first = demo_to_buffer(path, 1, expected)
    assert returned.observation_shapes == expected.observation_shapes
    np.testing.assert_array_equal(np.moveaxis(first["visual_obs0"], 1, 3), last["visual_obs0"])
    assert [np.shape(field)[1:] for field in ObsUtil.from_buffer(first, len(sensors))] == returned.observation_shapes
    policy = TFPolicy(0, expected, small())
    np.testing.assert_equal(policy.to_steps(first)[0].obs, policy.to_steps(last)[0].obs)


@pytest.mark.parametrize("mask", [None, [[True, False]]])
def test_hybrid_steps_without_a_mask_allow_everything(mask):
    whole = trajectory(0, 2)
    hybrid = {"action": np.array([0.5, 1]), "action_probs": np.log([0.3, 0.4, 0.6])}
    played = [step._replace(action_mask=each, **hybrid) for step, each in zip(whole.steps, [None, mask], strict=True)]
    spec = to_spec(SPEC._replace(action_spec=ActionSpec(1, (2,))))
    steps, rows = to_steps(whole._replace(steps=played).to_agentbuffer(), spec, 0)
    assert steps.allowed[rows].tolist() == [[True, True], [mask is None, True]]
