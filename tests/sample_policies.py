"""Small policies of every shape, with weights that look trained, for tests of the model files."""

from functools import cache

import attrs
import numpy as np

from tf_trainers.graph.body import BodyPlan
from tf_trainers.graph.function import Function
from tf_trainers.policy.architecture import Architecture, Squash
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.saving.export.check import random_inputs
from tf_trainers.settings import EncoderType, NetworkSettings
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec


def architecture(shapes, continuous=0, branches=(), encoder="simple", memory=0, normalize=False, **changes):
    sensors = tuple(SensorSpec(shape, is_bytes=len(shape) == 3) for shape in shapes)
    spec = BehaviorSpec(sensors, ActionSpec(continuous, branches))
    settings = NetworkSettings(hidden_units=12, normalize=normalize, vis_encode_type=EncoderType(encoder))
    plan = attrs.evolve(BodyPlan.from_settings(settings, spec), memory_size=memory)
    return Architecture(spec, plan, plan, **changes)


SAMPLES = {
    "clipped": architecture([(4,), (0,), (3,)], continuous=2, normalize=True),
    "tanh": architecture([(36, 40, 3)], continuous=3, encoder="nature_cnn", squash=Squash.TANH, std_from_layer=True),
    "vector-first": architecture([(3,), (28, 36, 3), (2,), (20, 20, 1)], branches=(3, 1, 4), normalize=True),
    "hybrid": architecture([(5, 7, 2)], continuous=2, branches=(3,), encoder="match3"),
    "memory": architecture([(4,), (3, 4, 2)], branches=(3, 2), encoder="fully_connected", memory=8),
    "hybrid-memory": architecture([(5,)], continuous=1, branches=(2, 2), memory=6),
    "resnet": architecture([(16, 19, 1)], branches=(4,), encoder="resnet"),
}


@cache
def sample_policy(name):
    """Shared between tests: change only copies of its weights."""
    policy, rng = TFPolicy(SAMPLES[name], seed=1), np.random.default_rng(2)
    weights = policy.get_weights()
    for key, value in weights.items():
        if key == "running_variance":
            weights[key] = rng.uniform(0.01, 2, value.shape)  # Small enough that some values are clipped.
        elif value.ndim:
            weights[key] = value + rng.normal(0, 0.7 / np.sqrt(value.size / value.shape[-1] + 4), value.shape)
    policy.load_weights(weights)
    return policy


def sample_inputs(policy, rows=7, seed=3):
    """Observations, masks, memory and Gaussian noise."""
    rng = np.random.default_rng(seed)
    obs, allowed = random_inputs(policy.spec, rows, rng)
    memory = rng.uniform(-1, 1, (rows, policy.memory_size)).astype(np.float32)
    return obs, allowed, memory, 3 * rng.standard_normal((rows, policy.spec.actions.continuous), np.float32)


def policy_answers(policy, obs, allowed, memory, epsilon):
    """From the policy's own session: the continuous actions, the masked logits and the next memory."""

    def body(allowed, memory, epsilon, *obs):
        distribution, memory = policy.actor(obs, allowed, memory)
        return [policy.actor.squash(distribution.gaussian(epsilon)), memory, *distribution.logits]

    continuous, memory, *logits = Function(policy.session, body, compiled=False)(allowed, memory, epsilon, *obs)
    return continuous, np.hstack(logits) if logits else None, memory
