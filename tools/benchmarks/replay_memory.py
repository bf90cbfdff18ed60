"""Prints the peak memory of a SAC trainer whose default replay buffer is full of 84x84x3 frames. POSIX only.

python -m benchmarks.replay_memory
"""

import json
import resource
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.race import MAXRSS_PER_MB
from tf_trainers.experience.steps import Ending, Steps
from tf_trainers.settings import SACSettings, TrainerSettings
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec
from tf_trainers.stats import StatsReporter
from tf_trainers.trainers.sac.trainer import SACTrainer
from tf_trainers.trainers.trainer import TrainerContext

SPEC = BehaviorSpec((SensorSpec((84, 84, 3), is_bytes=True),), ActionSpec(2))
STEPS = 64_000  # More than a lap of the ring.


def main() -> None:
    # Only the last few steps earn gradient steps, which is enough to count the memory that those take.
    hyperparameters = SACSettings(buffer_init_steps=STEPS - 3, save_replay_buffer=True)
    settings = TrainerSettings(trainer_type="sac", hyperparameters=hyperparameters)
    episode = Steps.zeros(SPEC, settings.time_horizon + 1)
    episode.obs[0][:, :8] = np.random.default_rng(0).integers(256, size=episode.obs[0][:, :8].shape)
    episode.acted[:-1], episode.done[-2], episode.ending[-1] = True, True, Ending.DONE
    with tempfile.TemporaryDirectory() as folder:
        trainer = SACTrainer(
            "Camera", SPEC, settings, TrainerContext(Path(folder, "Camera"), StatsReporter("Camera", []))
        )
        while trainer.step < STEPS:
            trainer.absorb(episode)
        trainer.save_model()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // MAXRSS_PER_MB
    print(json.dumps({"steps_held": trainer.replay.held, "buffer_mb": trainer.replay.nbytes >> 20, "peak_mb": peak}))


if __name__ == "__main__":
    main()
