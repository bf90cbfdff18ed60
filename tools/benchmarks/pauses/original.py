"""The timed jobs, on ML-Agents 0.23 with TensorFlow or on 1.1.0. It runs in their Python."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.pauses.timing import EPISODE, first_and_later, observations, seconds, serve

# These are Unity's modules, whose names differ by release and from those of `compat/`.
# mypy: ignore-errors
from mlagents.trainers import settings
from mlagents_envs import base_env

IS_TENSORFLOW = hasattr(settings, "FrameworkType")


def _spec(shapes: list[list[int]], continuous: int, branches: list[int]) -> Any:
    actions = base_env.ActionSpec(continuous, tuple(branches))
    if IS_TENSORFLOW:
        return base_env.BehaviorSpec([tuple(shape) for shape in shapes], actions)
    kinds = base_env.DimensionProperty
    axes = {
        1: (kinds.NONE,),
        2: (kinds.VARIABLE_SIZE, kinds.NONE),
        3: (kinds.NONE, kinds.TRANSLATIONAL_EQUIVARIANCE, kinds.TRANSLATIONAL_EQUIVARIANCE),
    }
    shapes = [(shape[2], *shape[:2]) if len(shape) == 3 else tuple(shape) for shape in shapes]
    sensors = [base_env.ObservationSpec(s, axes[len(s)], base_env.ObservationType.DEFAULT, "") for s in shapes]
    return base_env.BehaviorSpec(sensors, actions)


def saves(folder: str, spec: Any, encoder: str = "simple", memory: int = 0, **sizes: Any) -> Any:
    import mlagents.trainers.trainer  # noqa: F401  (First, or 0.23 runs into an import cycle.)
    from mlagents.trainers.behavior_id_utils import BehaviorIdentifiers
    from mlagents.trainers.ppo import optimizer_torch, trainer

    lstm = settings.NetworkSettings.MemorySettings(memory_size=memory) if memory else None
    network = settings.NetworkSettings(vis_encode_type=settings.EncoderType(encoder), memory=lstm, **sizes)
    if IS_TENSORFLOW:
        chosen = settings.TrainerSettings(network_settings=network, framework=settings.FrameworkType.TENSORFLOW)
    else:
        chosen = settings.TrainerSettings(network_settings=network, hyperparameters=optimizer_torch.PPOSettings())
    ppo = trainer.PPOTrainer("Agent", 1, chosen, True, False, 0, str(Path(folder, "Agent")))
    name = BehaviorIdentifiers.from_name_behavior_id("Agent")
    ppo.add_policy(name, ppo.create_policy(name, _spec(*spec)))
    if not IS_TENSORFLOW:  # Its Adam has nothing to save before its first step.
        adam = ppo.optimizer.optimizer
        sum(weight.sum() for weight in adam.param_groups[0]["params"]).backward()
        adam.step()
    counter = "step" if IS_TENSORFLOW else "_step"

    def save() -> None:
        setattr(ppo, counter, getattr(ppo, counter) + 1)
        ppo.save_model()

    timings = first_and_later(lambda: seconds(save))
    assert Path(folder, "Agent.onnx").exists()  # A failed conversion is only logged.
    return timings


def replay(folder: str, shape: list[int], actions: int, steps: int) -> Any:
    from mlagents.trainers.torch.action_log_probs import LogProbsTuple

    from mlagents.trainers.buffer import AgentBuffer
    from mlagents.trainers.trajectory import AgentExperience, Trajectory

    full, empty, rng = AgentBuffer(), AgentBuffer(), np.random.default_rng(0)

    def step(obs: np.ndarray) -> Any:
        action, log_prob = rng.standard_normal((2, actions), np.float32)
        pair = base_env.ActionTuple(continuous=action), LogProbsTuple(continuous=log_prob)
        return AgentExperience([obs], rng.random(), False, *pair, None, np.zeros(0), False, None)

    for _ in range(steps // EPISODE):
        obs = observations(shape, rng) / np.float32(255 if len(shape) == 3 else 1)
        episode = Trajectory([step(each) for each in obs[:-1]], [obs[-1]], "0", "Agent")
        episode.to_agentbuffer().resequence_and_append(full, training_length=1)
    with open(Path(folder, "replay.hdf5"), "w+b") as file:
        timings = [seconds(lambda: full.save_to_file(file)), seconds(lambda: empty.load_from_file(file))]
    assert empty.num_experiences == steps
    return timings


def demos(folder: str, path: str) -> Any:
    from mlagents.trainers.demo_loader import demo_to_buffer

    return [seconds(lambda: demo_to_buffer(path, 1))]


if __name__ == "__main__":
    serve({"saves": saves, "replay": replay, "demos": demos})
