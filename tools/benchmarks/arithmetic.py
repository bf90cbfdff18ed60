"""How near a workload's gradient steps come to this machine's speed at multiplying matrices. Prints JSON lines.

    python -m benchmarks.arithmetic limbs-ppo resnet sac-large

Only products and convolutions count as arithmetic, but the time is that of the whole step, optimizer included.
"""

import argparse
import json
import math
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import yaml

from benchmarks.workloads import WIDE, WORKLOADS, Workload
from tf_trainers.experience.steps import take
from tf_trainers.graph.descent import GradientSteps
from tf_trainers.graph.session import Session
from tf_trainers.graph.tensorflow import tf, v1
from tf_trainers.sandbox import GAMES
from tf_trainers.sandbox.options import read_options
from tf_trainers.settings.loading import build_options
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec
from tf_trainers.stats import StatsReporter
from tf_trainers.trainers.factory import TrainerFactory
from tf_trainers.trainers.ppo.optimizer_tf import PPOOptimizer
from tf_trainers.trainers.ppo.trainer import PPOTrainer
from tf_trainers.trainers.sac.trainer import SACTrainer
from tf_trainers.trainers.trainer import TrainerContext

SECONDS = 1.5  # For each timing.
STEPS_PER_CALL = 8


def mean_seconds(work: Callable[[], object]) -> float:
    work()
    started, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < SECONDS:
        work()
        calls += 1
    return elapsed / calls


def peak_flops(side: int = 2048) -> float:
    """Of NumPy's BLAS, in single precision on all cores."""
    matrix = np.ones((side, side), np.float32)
    return 2 * side**3 / mean_seconds(lambda: matrix @ matrix)


def operation_flops(operation: tf.Operation) -> int:
    if "MatMul" in operation.type:
        transposed = operation.get_attr("transpose_a" if operation.type == "MatMul" else "adj_x")
        return 2 * math.prod(operation.outputs[0].shape) * operation.inputs[0].shape[-2 if transposed else -1]
    if operation.type.startswith("Conv2D"):  # Each of its two gradients costs what the convolution does.
        kernel = operation.outputs[0] if operation.type.endswith("Filter") else operation.inputs[1]
        features = operation.outputs[0] if operation.type == "Conv2D" else operation.inputs[2]
        return 2 * math.prod(features.shape[:-1]) * math.prod(kernel.shape)
    return 0


def step_flops(session: Session, steps: GradientSteps) -> int:
    with session.building():
        batch = tf.nest.map_structure(lambda column: v1.placeholder(column.dtype, column.shape), steps.example)
        graph = tf.function(steps.step, autograph=False).get_concrete_function(batch).graph
    # Gradients that nothing reads, such as that of the observations, are never computed.
    needed, waiting = set(), [*graph.control_outputs, *(output.op for output in graph.outputs)]
    while waiting:
        if (operation := waiting.pop()) not in needed:
            needed.add(operation)
            waiting += [tensor.op for tensor in operation.inputs]
    return sum(map(operation_flops, needed))


def measure(workload: Workload, folder: Path) -> dict[str, float]:
    options = read_options(workload.game.split())
    game = GAMES[options.game[0]]
    sensors = [SensorSpec(shape, is_bytes=len(shape) == 3 and not options.uncompressed) for shape in game.shapes]
    spec = BehaviorSpec(tuple(sensors * max(options.cameras, 1)), ActionSpec(game.continuous, game.branches))
    ((name, settings),) = build_options(yaml.safe_load(workload.config_text(1)), {}).behaviors.items()
    context = TrainerContext(folder, StatsReporter(name, []), device="cpu")
    with closing(TrainerFactory().generate(name, spec, settings, context)) as trainer:
        assert isinstance(trainer, PPOTrainer | SACTrainer)
        if trainer.policy.memory_size:
            raise SystemExit("The operations inside a memory's loop are not counted. Choose a workload without one.")
        session, optimizer = trainer.policy.session, trainer.optimizer
        all_steps = [optimizer.gradient_steps]
        example = optimizer.gradient_steps.example
        batches = np.tile(np.arange(settings.hyperparameters.batch_size), (STEPS_PER_CALL, 1))
        train = partial(optimizer.gradient_steps, partial(take, example), batches)
        if isinstance(optimizer, PPOOptimizer) and optimizer.critic_aside:
            all_steps.append(optimizer.critic_aside.steps)
            train = partial(optimizer.update, example, batches, 0)
        seconds = mean_seconds(train) / STEPS_PER_CALL
        flops = sum(step_flops(session, steps) for steps in all_steps)
    return {"step_gflop": flops / 1e9, "step_ms": seconds * 1e3, "gflop_per_s": flops / seconds / 1e9}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="+", choices=WORKLOADS | WIDE)
    for name in parser.parse_args().workloads:
        with tempfile.TemporaryDirectory() as folder:
            figures = measure((WORKLOADS | WIDE)[name], Path(folder))
        figures["peak_gflop_per_s"] = peak_flops() / 1e9  # Each time, since a shared machine's speed drifts.
        print(json.dumps({"workload": name} | {key: round(value, 2) for key, value in figures.items()}), flush=True)


if __name__ == "__main__":
    main()
