import numpy as np
import pytest

from tf_trainers.experience.batch import Agents, Batch
from tf_trainers.experience.recorder import Recorder
from tf_trainers.experience.sequences import Sequences
from tf_trainers.experience.steps import concatenate
from tf_trainers.games import Records
from tf_trainers.graph.function import Function
from tf_trainers.graph.tensorflow import tf
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.distribution import ActionDistribution, draw_noise, mask_logits
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.policy.unroll import Unroller
from tf_trainers.settings import MemorySettings, NetworkSettings
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec

SPEC = BehaviorSpec((SensorSpec((3,)),), ActionSpec(2, (3, 2)))
NETWORK = NetworkSettings(normalize=True, hidden_units=8, memory=MemorySettings(4, 6))


def test_log_probabilities_and_entropy_by_hand():
    logits = mask_logits(tf.math.log([[1.0, 3.0, 50.0]]), tf.constant([[1.0, 1.0, 0.0]]))
    distribution = ActionDistribution(tf.constant([[1.0, 0.0]]), tf.math.log([2.0, 2.0]), [logits])
    peak = -np.log(2 * np.sqrt(2 * np.pi))
    log_prob = distribution.log_prob(tf.constant([[3.0, 0.0]]), tf.constant([[1]]))
    np.testing.assert_allclose(log_prob, [[peak - 0.5, peak, np.log(0.75)]], atol=1e-6)
    np.testing.assert_allclose(distribution.entropy(), [0.5 - peak - 0.25 * np.log(0.25) - 0.75 * np.log(0.75)], 1e-6)


def test_samples_follow_the_distribution_and_a_masked_choice_is_never_drawn():
    rows, allowed = 20_000, np.float32([1, 1] + [0] * 198)
    # The forbidden choices are the ones that the network wants, by a wide margin.
    logits = mask_logits(np.float32([[0, np.log(3)] + [500] * 198] * rows), allowed)
    distribution = ActionDistribution(tf.fill((rows, 1), 1.0), tf.math.log([2.0]), [tf.constant(logits)])
    drawn, chosen = distribution.sample(draw_noise(np.random.default_rng(0), rows, ActionSpec(1, (200,))))
    assert np.bincount(chosen[:, 0]) / rows == pytest.approx([0.25, 0.75], abs=0.01)
    assert (np.mean(drawn), np.std(drawn)) == pytest.approx((1, 2), abs=0.05)


def test_variables_have_the_originals_names():
    spec = BehaviorSpec((SensorSpec((20, 20, 3)),), ActionSpec(2, (3, 2)))
    names = {
        name.removesuffix("/kernel") for name in TFPolicy(Architecture.from_settings(NETWORK, spec), 0).weight_names
    }
    assert names >= {
        "policy/main_graph_0_encoder0/conv_2",
        "policy/main_graph_0_encoder0/flat_encoding/main_graph_0_encoder0/hidden_1",
        "lstm_policy/rnn/basic_lstm_cell",
        *("policy/mu", "policy/log_std", "policy/dense", "policy/dense_1"),
    }


def test_a_deterministic_policy_takes_the_likeliest_action():
    policy = TFPolicy(Architecture.from_settings(NETWORK, SPEC), 0, deterministic=True)
    policy.load_weights({"policy/mu/kernel": np.zeros((3, 2)), "policy/mu/bias": [1.5, -6]})
    choice, _ = policy.choose((np.ones((50, 3), np.float32),), np.ones((50, 5), bool), np.ones((50, 6), np.float32))
    assert (choice.continuous == [0.5, -1]).all()
    assert (choice.discrete == choice.discrete[0]).all()
    assert (choice.log_prob[:, 2:] >= -np.log([3, 2])).all()


def agents(keys, rng):
    rows = len(keys)
    nothing, obs = np.zeros(rows, np.float32), rng.normal(size=(rows, 3)).astype(np.float32)
    records = Records(keys, (obs,), nothing, np.ones((rows, 5), bool), nothing > 0, nothing, nothing)
    return Agents(keys, records) if rows else None


@pytest.fixture(scope="module")
def played():
    """A recurrent policy, and the segments of its ragged episodes in three instalments."""
    policy, recorder, rng = (
        TFPolicy(Architecture.from_settings(NETWORK, SPEC), 0),
        Recorder(SPEC, 6, 6),
        np.random.default_rng(0),
    )
    policy.load_weights({name: 5 * value for name, value in policy.get_weights().items() if name.endswith("kernel")})
    instalments = []
    for tick in range(1, 91):
        batch = Batch(
            agents(np.flatnonzero(rng.random(5) < 0.05), rng), agents(rng.permutation(5)[: rng.integers(6)], rng)
        )
        recorder.record(batch, policy.act(batch))
        if tick % 30 == 0:
            instalments.append(recorder.take())
    return policy, instalments


def test_training_sequences_replay_each_step_as_it_was_played(played):
    """So the stored memory is the one that went in, is each agent's own, and padding changes nothing."""
    policy, steps = played[0], concatenate(played[1])
    batch = steps.take(Sequences.cut(steps, 4).rows(4).ravel())

    def replay(obs, allowed, memory, unsquashed, discrete):
        return [policy.actor([obs], allowed, memory, 4)[0].log_prob(unsquashed, discrete)]

    (log_prob,) = Function(policy.session, replay, compiled=False)(
        *batch.obs, batch.allowed, batch.memory, batch.unsquashed, batch.discrete
    )
    assert not batch.acted.all()
    np.testing.assert_allclose(log_prob[batch.acted], batch.log_prob[batch.acted], atol=1e-4)
    first_rows = np.unique(steps.episode, return_index=True)[1]
    assert not steps.memory[first_rows].any()
    assert np.delete(steps.memory.any(axis=1) == steps.acted, first_rows).all()


def test_an_unrolled_network_carries_its_memory_through_each_episode(played):
    policy, instalments = played

    def network(obs, memory, length):
        (features,), memory = policy.actor.body(obs, memory, length)
        return features, memory

    unroll = Unroller(policy, network, memory_size=6, sequence_length=4)
    for steps in instalments:
        output, memory = unroll(steps, steps.obs)
        np.testing.assert_allclose(memory[steps.acted], steps.memory[steps.acted], atol=1e-4)
        after = policy.choose(steps.obs, steps.allowed, memory)[1]
        np.testing.assert_allclose(output, after[:, 3:], atol=1e-4)
    assert len(unroll._carried) <= 5
