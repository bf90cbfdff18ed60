"""Where an algorithm learns: on which device, and in the run's thread or beside it. Also its last sound weights."""

import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial

import numpy as np

from tf_trainers.errors import DivergenceError
from tf_trainers.experience.sequences import batch_rows
from tf_trainers.experience.steps import Steps
from tf_trainers.graph import devices
from tf_trainers.graph.descent import Descent, GradientSteps
from tf_trainers.graph.devices import Placement
from tf_trainers.graph.session import Session
from tf_trainers.graph.tensorflow import Tensor, tf, v1
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.settings import MemorySettings, TrainerSettings
from tf_trainers.stats import Timers
from tf_trainers.trainers.trainer import TrainerContext

logger = logging.getLogger(__name__)

_MOST_TRIAL_BYTES = 8 << 20  # Of a minibatch. A larger one could take the CPU minutes, and all its memory.
_TRIAL_STEPS = 8  # To a compiled call, which spread its overhead as they do in an update.

Learn = Callable[[Steps, int], None]  # Takes new segments, and the step count that includes them.


class Learner:
    def __init__(self, learn: Learn, policy: TFPolicy, timers: Timers) -> None:
        self.acting_policy = policy
        self._learn, self._timers = learn, timers

    def submit(self, steps: Steps, step: int) -> None:
        started = time.perf_counter()
        self._learn(steps, step)
        self._timers.add("learning", time.perf_counter() - started)

    def latest_weights(self) -> dict[str, np.ndarray]:
        return self.acting_policy.get_weights()

    def wait(self) -> None:
        """Returns once all that was submitted has been learned."""

    def close(self) -> None:
        pass


class ThreadedLearner(Learner):
    """Learns while a copy of the policy goes on acting, at most `most_lag` steps ahead."""

    def __init__(self, learn: Learn, policy: TFPolicy, timers: Timers, most_lag: int) -> None:
        super().__init__(learn, policy.clone(), timers)
        self._most_lag = most_lag
        self._published, self._changes = policy.get_weights(), policy.session.watch(policy.weight_names)
        self._thread = ThreadPoolExecutor(1, "learner")
        self._pending: deque[tuple[int, Future[None]]] = deque()
        self._failed = False

    def submit(self, steps: Steps, step: int) -> None:
        self._pending.append((step, self._thread.submit(self._learn_and_publish, steps, step)))
        while self._pending and (self._pending[0][1].done() or step - self._pending[0][0] >= self._most_lag):
            self._pending.popleft()[1].result()  # An error in the thread surfaces here.

    def latest_weights(self) -> dict[str, np.ndarray]:
        return self._published

    def wait(self) -> None:
        while self._pending:
            self._pending.popleft()[1].result()

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self.acting_policy.close()

    def _learn_and_publish(self, steps: Steps, step: int) -> None:
        if self._failed:
            return
        self._failed = True
        super().submit(steps, step)
        if changed := self._changes.take():
            self._published = self._published | changed  # A new dict, because snapshots hold the old one.
            self.acting_policy.load_weights(changed)
        self._failed = False


class SoundWeights:
    """A copy of a session's variables from before they diverged."""

    def __init__(self, session: Session, step: int) -> None:
        self._session = session
        self.keep(step)

    def keep(self, step: int) -> None:
        values = self._session.read()
        for name, value in values.items():
            if not np.isfinite(value).all():
                raise DivergenceError(f"The variable {name} is not finite.")
        self.step, self._values = step, values

    def restore(self) -> int:
        """Returns the step that the weights are from."""
        self._session.write(self._values)
        return self.step


def place(
    behavior_name: str,
    architecture: Architecture,
    settings: TrainerSettings,
    context: TrainerContext,
    learns: bool = True,
) -> Placement:
    """The devices that `context.device` names, or else the faster ones. Trials run on throwaway policies."""
    if not (gpu := devices.claim_gpu(context.device)):
        return Placement()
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


def _acting_seconds(architecture: Architecture, agents: int, device: str) -> float:
    with closing(TFPolicy(architecture, 0, device=Placement(device, device))) as policy:
        steps = Steps.zeros(policy.spec, agents, policy.memory_size)
        return devices.best_seconds(lambda: policy.choose(steps.obs, np.ones_like(steps.allowed), steps.memory))


def _learning_seconds(architecture: Architecture, settings: TrainerSettings, device: str) -> float:
    """Of a gradient step on the actor. It stands in for the algorithm's networks, which are of its kind and size."""
    with closing(TFPolicy(architecture, 0, device=Placement(device, device))) as policy:
        length = (settings.network_settings.memory or MemorySettings()).sequence_length if policy.memory_size else 1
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
