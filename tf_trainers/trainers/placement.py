"""Decides where a behavior's networks run. With a GPU, it times each job on both devices, and takes the faster."""

import logging
from contextlib import closing
from functools import partial

import numpy as np

from tf_trainers.cores import usable_cores
from tf_trainers.experience.sequences import batch_rows
from tf_trainers.experience.steps import Steps
from tf_trainers.graph import devices
from tf_trainers.graph.descent import Descent, GradientSteps
from tf_trainers.graph.devices import Placement
from tf_trainers.graph.tensorflow import Tensor, tf, v1
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.settings import EncoderType, PPOSettings, TrainerSettings, TrainerType
from tf_trainers.trainers.trainer import TrainerContext

logger = logging.getLogger(__name__)

_LARGE_LAYER = 1 << 17  # From this many outputs for one minibatch, a layer gains from a second core.
_MOST_TRIAL_BYTES = 8 << 20  # Of a minibatch. A larger one could take the CPU minutes, and all its memory.
_TRIAL_STEPS = 8  # To a compiled call, which spread its overhead as they do in an update.


def place(
    behavior_name: str,
    architecture: Architecture,
    settings: TrainerSettings,
    context: TrainerContext,
    learns: bool = True,
) -> Placement:
    """The devices that `context.device` names, or else the faster ones. Trials run on throwaway policies."""
    if not (gpu := devices.claim_gpu(context.device)):
        in_two = learns and context.training and _learns_in_two_parts(architecture, settings)
        return Placement(splits_operations=not in_two)
    trials = {"acts": partial(_acting_seconds, architecture, context.scale.agents)}
    if learns and context.training:
        trials["learns"] = partial(_learning_seconds, architecture, settings)
    chosen, phrases = [], []
    try:
        for work, seconds_on in trials.items():
            if devices.demands_gpu(context.device):  # Still tried, so that a broken GPU is told from other faults.
                device, timings = gpu, f"{seconds_on(gpu) * 1e3:.2f} ms, as asked"
            else:
                device, timings = devices.faster_device(gpu, seconds_on)
            chosen.append(device)
            phrases.append(f"{work} on {devices.describe(device)} ({timings})")
    except tf.errors.OpError as error:
        devices.report_failure(context.device, error)
        return Placement()
    logger.info("%s %s.", behavior_name, " and ".join(phrases))
    return Placement(acting=chosen[0], learning=chosen[-1])


def has_slow_critic(architecture: Architecture, settings: TrainerSettings) -> bool:
    """Of PPO or POCA. Otherwise it is done as soon as the actor, on a core that the actor has no use for."""
    layer_size = settings.hyperparameters.batch_size * architecture.actor.width
    return settings.trainer_type == TrainerType.POCA or architecture.has_convolutions or layer_size >= _LARGE_LAYER


def _learns_in_two_parts(architecture: Architecture, settings: TrainerSettings) -> bool:
    """Whether PPO has work of its own for each of two cores, which splitting its operations would only disturb."""
    if not isinstance(settings.hyperparameters, PPOSettings) or usable_cores() != 2:
        return False
    if architecture.has_convolutions:  # Each core gets half of a minibatch.
        return architecture.actor.image_encoder != EncoderType.RESNET
    # One gets the actor and one the critic. Without memory, they are as quick either way.
    return bool(architecture.actor.memory_size and architecture.critic) and not has_slow_critic(architecture, settings)


def _acting_seconds(architecture: Architecture, agents: int, device: str) -> float:
    with closing(TFPolicy(architecture, 0, device=Placement(device, device))) as policy:
        steps = Steps.zeros(policy.spec, agents, policy.memory_size)
        return devices.best_seconds(lambda: policy.choose(steps.obs, np.ones_like(steps.allowed), steps.memory))


def _learning_seconds(architecture: Architecture, settings: TrainerSettings, device: str) -> float:
    """Of a gradient step on the actor. It stands in for the algorithm's networks, which are of its kind and size."""
    with closing(TFPolicy(architecture, 0, device=Placement(device, device))) as policy:
        length = policy.sequence_length(settings.network_settings)
        blank = partial(Steps.zeros, policy.spec, memory_size=policy.memory_size)
        rows = batch_rows(min(settings.hyperparameters.batch_size, _MOST_TRIAL_BYTES // blank(1).nbytes), length)
        with policy.session.building():
            descent = Descent(v1.train.AdamOptimizer(), policy.actor.variables)

        def imitate(steps: Steps) -> dict[str, Tensor]:
            distribution, _ = policy.actor(steps.obs, ~steps.allowed, steps.memory, length)
            descent.minimize(loss := -tf.reduce_mean(distribution.log_prob(steps.unsquashed, steps.discrete)))
            return {"loss": loss}

        gradient_steps = GradientSteps(policy.session, imitate, policy.compiled)
        batches = np.zeros((_TRIAL_STEPS if policy.compiled else 1, rows), int)
        return devices.best_seconds(lambda: gradient_steps(lambda rows: blank(len(rows)), batches)) / len(batches)
