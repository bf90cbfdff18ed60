from collections import deque
from pathlib import Path
from typing import Any

from mlagents.trainers.adapter import Adapter
from mlagents.trainers.agent_processor import AgentManagerQueue
from mlagents.trainers.stats import StatsReporter
from tf_trainers.settings import TrainerSettings, flat
from tf_trainers.settings.structure import structure


class Trainer(Adapter):
    """What a trainer knows before it has a policy."""

    def __init__(
        self,
        brain_name: str,
        trainer_settings: TrainerSettings | dict[str, Any],
        training: bool,
        load: bool,
        artifact_path: str | Path,
        reward_buff_cap: int = 1,
    ) -> None:
        if isinstance(trainer_settings, dict):  # A section of a flat config.
            nested = flat.convert_section(trainer_settings, flat.LAST_FLAT_VERSION, agents=1, games=1, continuous=False)
            trainer_settings = structure(nested, TrainerSettings)
        self.behavior_name = self.brain_name = brain_name
        self.trainer_settings, self.is_training, self.load = trainer_settings, training, load
        self.artifact_path = artifact_path
        self.stats_reporter = self._stats_reporter = StatsReporter(brain_name)
        self.reward_buffer: deque[float] = deque(maxlen=reward_buff_cap)  # Of episodes, the newest first.
        self.trajectory_queues: list[AgentManagerQueue[Any]] = []
        self.policy_queues: list[AgentManagerQueue[Any]] = []

    @property
    def parameters(self) -> TrainerSettings:
        return self.trainer_settings

    @property
    def get_max_steps(self) -> int:
        return self.trainer_settings.max_steps

    @property
    def threaded(self) -> bool:
        return self.trainer_settings.threaded

    def subscribe_trajectory_queue(self, trajectory_queue: AgentManagerQueue[Any]) -> None:
        self.trajectory_queues.append(trajectory_queue)

    def publish_policy_queue(self, policy_queue: AgentManagerQueue[Any]) -> None:
        self.policy_queues.append(policy_queue)
