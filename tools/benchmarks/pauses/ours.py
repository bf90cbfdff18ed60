"""The timed jobs, on this trainer."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.pauses.cases import write_project
from benchmarks.pauses.timing import EPISODE, first_and_later, observations, seconds, serve
from tf_trainers.demos import read_demonstration
from tf_trainers.experience.replay import Experience, ReplayBuffer
from tf_trainers.experience.replay_file import ReplayFile
from tf_trainers.settings import EncoderType, NetworkSettings, PPOSettings, TrainerSettings
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec, parse_version
from tf_trainers.stats import StatsReporter


def _spec(shapes: list[list[int]], continuous: int, branches: list[int]) -> BehaviorSpec:
    sensors = tuple(SensorSpec(tuple(shape), is_bytes=len(shape) == 3) for shape in shapes)
    return BehaviorSpec(sensors, ActionSpec(continuous, tuple(branches)))


def saves(
    folder: str, spec: Any, package: str, whole: bool = False, encoder: str = "simple", memory: int = 0, **sizes: Any
) -> Any:
    """whole: until the models are there, which is after the games have gone on."""
    from tf_trainers.trainers.factory import TrainerFactory
    from tf_trainers.trainers.rl_trainer import RLTrainer
    from tf_trainers.trainers.trainer import TrainerContext

    lstm = NetworkSettings.MemorySettings(memory_size=memory) if memory else None
    network = NetworkSettings(vis_encode_type=EncoderType(encoder), memory=lstm, **sizes)
    settings = TrainerSettings(network_settings=network, hyperparameters=PPOSettings(batch_size=64, buffer_size=64))
    context = TrainerContext(Path(folder, "Agent"), StatsReporter("Agent", []), package=parse_version(package))
    trainer = TrainerFactory().generate("Agent", _spec(*spec), settings, context)

    assert isinstance(trainer, RLTrainer)
    trainer.policy.session.background.shutdown()  # Compiling is long over by a run's first checkpoint.

    def save() -> np.ndarray:
        trainer.step += 1
        trainer.reward = trainer.step  # So that each is also copied as the best.
        pause = seconds(lambda: trainer._saves.note_learning(passed_checkpoint=True, finished=False))
        rest = seconds(trainer.status)
        assert Path(trainer.status()["best_checkpoint"]["file_path"]).exists()  # A failed export is only logged.
        return pause + rest if whole else pause

    return first_and_later(save)


def replay(folder: str, shape: list[int], actions: int, steps: int) -> Any:
    spec, rng = _spec([shape], actions, []), np.random.default_rng(0)
    episode = Experience.zeros(spec, EPISODE + 1)
    episode.steps.acted[:-1] = True
    full, empty = (ReplayBuffer(episode, steps, 1, EPISODE) for _ in range(2))
    for _ in range(steps // EPISODE):
        episode.steps.obs[0][:] = observations(shape, rng)
        for column in episode.steps.continuous, episode.steps.unsquashed, episode.steps.log_prob, episode.steps.reward:
            column[:] = rng.standard_normal(column.shape)
        full.add(episode)
    saving = seconds(lambda: ReplayFile(Path(folder), spec, full).save(steps))
    loading = seconds(lambda: ReplayFile(Path(folder), spec, empty).load(steps))
    assert empty.held == steps
    return [saving, loading]


def demos(folder: str, path: str) -> Any:
    return [seconds(lambda: read_demonstration(path))]


def _command(name: str, *arguments: object) -> Any:
    command = [str(part) for part in (Path(sys.executable).with_name(name), *arguments)]
    return [seconds(lambda: subprocess.run(command, check=True))]


def export(folder: str, **network: Any) -> Any:
    saves(folder, package="3.0", **network)
    return _command("tf-trainers", "export", Path(folder, "Agent"), "--unity-package=3.0", f"--out={folder}/out.onnx")


def migrate(folder: str, agents: int) -> Any:
    write_project(Path(folder), agents)
    return _command("mlagents-migrate", folder, "--write", "--agents=12", "--actions=continuous", "--unity-package=3.0")


def script(folder: str, code: str) -> Any:
    return _command(Path(sys.executable).name, "-c", code)


if __name__ == "__main__":
    serve({job.__name__: job for job in (saves, replay, demos, export, migrate, script)})
