"""Runs an exported file as Unity would, and compares it with the actor as it was trained."""

from pathlib import Path

import numpy as np

from tf_trainers.errors import ExportError
from tf_trainers.graph.layers import Weights
from tf_trainers.graph.tensorflow import tf
from tf_trainers.graph.values import Call
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.networks import Actor, Networks, obs_placeholders, placeholder
from tf_trainers.saving.export import tensors
from tf_trainers.saving.export.graph import ExportGraph
from tf_trainers.saving.export.runner import OnnxPolicy
from tf_trainers.specs import BehaviorSpec

_ROWS = 5
_TOLERANCE = 2e-4  # Of the largest value that a layer computes, if that is above 1.


def check_onnx(path: Path, architecture: Architecture, reference: Call) -> None:
    """reference: from `as_trained`."""
    spec, rng = architecture.spec, np.random.default_rng(0)
    obs, allowed = random_inputs(spec, _ROWS, rng)
    plan, branches = architecture.actor, spec.actions.branches
    previous = rng.integers(branches, size=(_ROWS, len(branches))) if plan.previous_action else np.empty((_ROWS, 0))
    memory = np.hstack([rng.uniform(-1, 1, (_ROWS, plan.memory_size)), previous]).astype(np.float32)
    epsilon = rng.standard_normal((_ROWS, spec.actions.continuous), np.float32)
    draw, action, likeliest, next_memory, *logits = reference(*obs, allowed, memory, epsilon)

    model = OnnxPolicy(path, spec, expose_logits=True)
    outputs = model.run(obs, allowed, memory, epsilon)
    if plan.previous_action:
        next_memory = np.hstack([next_memory, outputs[tensors.DISCRETE]])
    if model.memory_size:
        _compare("memory", outputs[tensors.MEMORY_OUT][:, 0], next_memory, next_memory)
    if spec.actions.continuous:
        _compare("continuous actions", model.action_output(outputs, tensors.CONTINUOUS), action, draw)
    if spec.actions.continuous and model.version == 3:
        _compare("likeliest continuous actions", outputs[tensors.DETERMINISTIC + tensors.CONTINUOUS], likeliest, draw)
    if spec.actions.branches:
        _check_branches(model, outputs, logits, allowed)


def random_inputs(spec: BehaviorSpec, rows: int, rng: np.random.Generator) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """Observations as a game might send them, and masks that leave each branch at least one choice."""
    obs = tuple(
        rng.integers(0, 256, (rows, *sensor.shape), np.uint8)
        if sensor.is_bytes
        else rng.uniform(-1, 1, (rows, *sensor.shape)).astype(np.float32)
        for sensor in spec.sensors
    )
    allowed = rng.random((rows, spec.actions.choices)) < 0.6
    for start, stop in spec.actions.branch_bounds:
        allowed[np.arange(rows), rng.integers(start, stop, rows)] = True
    return obs, allowed


def as_trained(graph: ExportGraph) -> Call:
    """The graph's variables, through an actor that takes each sensor apart and flattens channels last."""
    architecture, actions, session = graph.architecture, graph.architecture.spec.actions, graph.session
    with session.building():
        actor = Actor(Networks(Weights(session), architecture.spec), architecture, create_now=False)
        sensors = obs_placeholders(architecture.spec)
        allowed, memory = placeholder(actions.choices, dtype=tf.bool), placeholder(actor.memory_size)
        epsilon = placeholder(actions.continuous)
        distribution, next_memory = actor(sensors, allowed, memory)
        draw = distribution.gaussian(epsilon)
        fetches = [draw, actor.squash(draw), actor.squash(distribution.mean), tf.identity(next_memory)]
    return session.make_call([*sensors, allowed, memory, epsilon], fetches + distribution.logits)


def _check_branches(
    model: OnnxPolicy, outputs: dict[str, np.ndarray], logits: list[np.ndarray], allowed: np.ndarray
) -> None:
    expected, discrete = np.hstack(logits), model.action_output(outputs, tensors.DISCRETE)
    found = discrete if model.version == 2 else np.hstack([outputs[name] for name in model.logit_names])
    for chosen in (allowed, ~allowed):  # Apart, because the masked logits are huge.
        _compare("logits", found[chosen], expected[chosen], expected[chosen])
    if model.version == 3:
        starts = [start for start, _ in model.spec.actions.branch_bounds]
        if not np.take_along_axis(allowed, discrete + starts, axis=1).all():
            raise ExportError("it chose a masked action. Please report this as a bug.")
        # By value rather than by index, which a near tie could flip.
        likeliest = np.take_along_axis(expected, outputs[tensors.DETERMINISTIC + tensors.DISCRETE] + starts, axis=1)
        _compare("likeliest choices", likeliest, np.maximum.reduceat(expected, starts, axis=1), expected[allowed])


def _compare(what: str, found: np.ndarray, expected: np.ndarray, scale: np.ndarray) -> None:
    difference = np.abs(found - expected).max(initial=0)
    if not difference <= _TOLERANCE * np.abs(scale).max(initial=1):  # NaN fails too.
        raise ExportError(f"it differs from the policy by {difference:.3g} in its {what}. Please report this as a bug.")
