import numpy as np
import pytest

from tf_trainers.errors import ConfigError
from tf_trainers.experience.steps import put
from tf_trainers.graph.tensorflow import v1
from tf_trainers.settings import EncoderType, MemorySettings
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec

KINDS = ["curiosity", "gail", "rnd"]


def action_vector(steps):
    return np.hstack([steps.continuous, np.eye(3)[steps.discrete[:, 0]], np.eye(2)[steps.discrete[:, 1]]])


def encoded(made, scope):
    return made.layer(f"{scope}/main_graph_0/hidden_1", made.layer(f"{scope}/main_graph_0/hidden_0", made.steps.obs[0]))


def poisoned(steps):
    """Nonsense in all that no signal may read: closing rows' actions, and the draw before it is scaled."""
    steps = steps.take(np.arange(steps.rows))
    steps.continuous[~steps.acted] = steps.unsquashed[:] = 50
    return steps


def test_curiosity_is_the_error_of_the_forward_model(make):
    made = make("curiosity", strength=0.5, learning_rate=0.0)
    steps, layer = made.steps, made.layer
    before = encoded(made, "curiosity")
    after = np.roll(before, -1, axis=0)
    hidden = layer("curiosity/forward/hidden", np.hstack([before, action_vector(steps)]))
    forward = 0.5 * ((layer("curiosity/forward/features", hidden, swish=False) - after) ** 2).sum(axis=1)
    hidden = layer("curiosity/inverse/hidden", np.hstack([before, after]))
    inverse = ((layer("curiosity/inverse/continuous", hidden, swish=False) - steps.continuous) ** 2).sum(axis=1)
    for branch in range(2):
        logits = layer(f"curiosity/inverse/branch_{branch}", hidden, swish=False)
        inverse += np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(32), steps.discrete[:, branch]]

    assert not made.rewards().any()  # Not until it has been trained.
    assert made.train(on=poisoned(steps)) == pytest.approx(
        {
            "Losses/Curiosity Forward Loss": forward[steps.acted].mean(),
            "Losses/Curiosity Inverse Loss": inverse[steps.acted].mean(),
        },
        rel=1e-4,
    )
    np.testing.assert_allclose(made.rewards(poisoned(steps)), np.minimum(0.5 * forward, 1) * steps.acted, rtol=1e-4)
    assert not made.signal.stops_at_done


def test_curiosity_saturates_on_large_observations_unless_it_normalizes(make):
    rewards = {}
    for normalize in (False, True):
        made = make("curiosity", network={"normalize": normalize}, strength=0.1)
        made.steps.obs[0][:] = 300 * made.steps.obs[0] + 500
        made.policy.update_normalization(made.steps)  # The policy itself does not normalize.
        made.policy.session.write({"curiosity/trained": True})
        rewards[normalize] = made.rewards()[made.steps.acted]
    assert (rewards[False] == 1).all()
    assert 0 < np.median(rewards[True]) < 0.1


def test_rnd_pays_for_what_is_new_and_leaves_its_target_alone(make):
    made = make("rnd", strength=2.0, learning_rate=0.01)
    target = encoded(made, "rnd/target")
    error = ((encoded(made, "rnd") - target) ** 2).sum(axis=1)
    np.testing.assert_allclose(made.rewards(), 2 * error * made.steps.acted, rtol=1e-4)
    assert made.train() == pytest.approx({"Losses/RND Loss": error[made.steps.acted].mean()}, rel=1e-4)
    made.train(200)
    np.testing.assert_array_equal(encoded(made, "rnd/target"), target)
    assert made.rewards(made.steps._replace(obs=(made.steps.obs[0] + 3,))).mean() > 10 * made.rewards().mean()
    assert not made.signal.stops_at_done


def test_gail_losses_and_rewards_count_real_steps_only(make):
    made = make("gail", use_actions=True, strength=0.5, learning_rate=0.0)
    steps, expert = poisoned(made.steps), made.expert
    # With one step on both sides, no draw matters: every blend is that step.
    for side in steps, expert:
        put(side, np.flatnonzero(side.acted), made.steps.take(np.full(28, 6)))
        side.obs[0][~side.acted] = 50

    def estimate(inputs):
        hidden = made.layer("GAIL_model/gail_d_hidden_2", made.layer("GAIL_model/gail_d_hidden_1", inputs))
        return 1 / (1 + np.exp(-made.layer("GAIL_model/gail_d_estimate", hidden, swish=False)[..., 0]))

    inputs = np.hstack([steps.obs[0][0], action_vector(steps)[0], 1])
    chance = estimate(inputs)
    slope = (estimate(inputs + 1e-6 * np.eye(len(inputs))) - chance) / 1e-6
    penalty = 10 * (np.linalg.norm(slope) - 1) ** 2

    assert not made.rewards().any()
    assert made.train(on=steps) == pytest.approx(
        {
            "Policy/GAIL Policy Estimate": chance,
            "Policy/GAIL Expert Estimate": chance,
            "Policy/GAIL Grad Mag Loss": penalty,
            "Losses/GAIL Loss": penalty - np.log(chance) - np.log(1 - chance),
        },
        rel=1e-3,
    )
    np.testing.assert_allclose(made.rewards(steps), -0.5 * np.log(1 - chance) * steps.acted, rtol=1e-4)
    assert made.signal.stops_at_done


def test_vail_tells_the_expert_by_its_actions_and_prices_information(make):
    made = make("gail", use_actions=True, use_vail=True, learning_rate=0.003)
    put(made.expert, slice(None), made.steps)
    made.expert.continuous[:], made.steps.continuous[:] = 0.9, -0.9
    first = made.train()
    beta = 1 + 5e-4 * (first["Losses/GAIL KL Loss"] - 0.5)
    assert first["Policy/GAIL Beta"] == made.policy.session.read(["gail_beta"])["gail_beta"] == pytest.approx(beta)
    made.train(200)
    assert (made.rewards(made.expert) > made.rewards())[made.steps.acted].all()
    assert made.rewards(made.expert).mean() > 1.3 * made.rewards().mean()
    np.testing.assert_array_equal(made.rewards(), made.rewards())  # The noise is for training only.


def test_gail_sees_actions_only_if_asked_and_takes_its_size_from_its_settings(make):
    variables = make("gail", network={"hidden_units": 5, "num_layers": 3}).policy.session.variables
    kernels = {name: tuple(v.shape) for name, v in variables.items() if "GAIL" in name and name.endswith("kernel")}
    assert kernels == {
        "GAIL_model/gail_d_hidden_1/kernel": (3, 5),
        "GAIL_model/gail_d_hidden_2/kernel": (5, 5),
        "GAIL_model/gail_d_hidden_3/kernel": (5, 5),
        "GAIL_model/gail_d_estimate/kernel": (5, 1),
    }


@pytest.mark.parametrize(
    ("kind", "actions"), [("curiosity", ActionSpec(1)), ("gail", ActionSpec(0, (3,))), ("rnd", ActionSpec(1))]
)
def test_a_signal_trains_its_own_camera_with_the_given_optimizer_and_nothing_else(make, kind, actions):
    def descend(learning_rate, name="Adam"):
        return v1.train.GradientDescentOptimizer(learning_rate)

    spec = BehaviorSpec((SensorSpec((2,)), SensorSpec((20, 20, 1), is_bytes=True)), actions)
    made = make(kind, spec, optimizer=descend, **({"use_actions": True} if kind == "gail" else {}))
    before = made.policy.session.read()
    made.train()
    changed = {name for name, value in made.policy.session.read().items() if (value != before[name]).any()}
    assert f"{kind}/main_graph_0_encoder0/conv_1/kernel" in changed
    assert changed == {name for name in before if not name.startswith(("policy/", "rnd/target/"))}
    assert (made.rewards()[made.steps.acted] > 0).all()


@pytest.mark.parametrize("kind", KINDS)
def test_memory_in_a_signal_gets_a_notice(make, kind, caplog):
    made = make(kind, network={"memory": MemorySettings()})
    assert f"reward_signals.{kind}.network_settings.memory has no effect" in caplog.text
    assert not any("lstm" in name for name in made.policy.session.variables)


def test_an_image_too_small_for_the_signals_encoder_names_the_signal(make):
    spec = BehaviorSpec((SensorSpec((20, 20, 1)),), ActionSpec(1))
    with pytest.raises(ConfigError, match=r"reward_signals.rnd.network_settings: .* too small .* nature_cnn"):
        make("rnd", spec, network={"vis_encode_type": EncoderType.NATURE_CNN})
