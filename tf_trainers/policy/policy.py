"""What every policy does around its network: it keeps each agent's memory. This needs no TensorFlow."""

from abc import ABC, abstractmethod

import numpy as np

from tf_trainers.experience.batch import Batch, Choice
from tf_trainers.experience.slots import AgentSlots


class Policy(ABC):
    def __init__(self, memory_size: int) -> None:
        self.memory_size = memory_size
        self._memories = AgentSlots(np.dtype((np.float32, (memory_size,))))

    @abstractmethod
    def choose(self, obs: tuple[np.ndarray, ...], allowed: np.ndarray, memory: np.ndarray) -> tuple[Choice, np.ndarray]:
        """An action for each row, and the memory after it."""

    def act(self, batch: Batch) -> Choice | None:
        """Answers the batch's decisions, carrying each agent's memory until its episode ends."""
        recurrent = self.memory_size > 0
        if recurrent and batch.endings:
            self._memories.release(batch.endings.keys)
        if not batch.decisions:
            return None
        keys, records = batch.decisions
        if not recurrent:
            return self.choose(records.obs, records.allowed, np.empty((len(keys), 0), np.float32))[0]
        slots = self._memories.find(keys)
        choice, self._memories.state[slots] = self.choose(records.obs, records.allowed, self._memories.state[slots])
        return choice

    def forget(self, game: int) -> None:
        """Drops the memories of a game whose agents have all restarted."""
        if self.memory_size:
            self._memories.release(self._memories.keys_in(game))
