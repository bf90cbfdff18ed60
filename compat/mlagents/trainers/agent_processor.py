"""The queues through which a script hands trajectories to a trainer, and hears of new weights."""

import queue

from mlagents.trainers.moved import other_names

__getattr__ = other_names(__name__)


class AgentManagerQueue[T](queue.Queue[T]):
    Empty = queue.Empty

    def __init__(self, behavior_id: str, maxlen: int = 0) -> None:
        super().__init__(maxlen)
        self.behavior_id, self.maxlen = behavior_id, maxlen
