"""A fair sample of a team's episodes, and its statistics."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from tf_trainers.experience.batch import Agents, Batch
from tf_trainers.experience.slots import game_of
from tf_trainers.specs import BehaviorId

_REWARD, _GROUP_REWARD, _LENGTH = range(3)


class Score(NamedTuple):
    """The lists have an entry for each episode, in the order in which they ended."""

    team: BehaviorId
    source: Path
    rewards: list[float]
    group_rewards: list[float]
    lengths: list[int]  # In decisions.

    def statistics(self) -> dict[str, float | None]:
        """None for what there are too few episodes to tell."""
        rewards, count = np.array(self.rewards), len(self.rewards)
        deviation = float(rewards.std(ddof=1)) if count > 1 else None
        return {
            "mean_reward": float(rewards.mean()) if count else None,
            "standard_error": None if deviation is None else deviation / count**0.5,
            "standard_deviation": deviation,
            "min_reward": min(self.rewards, default=None),
            "max_reward": max(self.rewards, default=None),
            "mean_group_reward": float(np.mean(self.group_rewards)) if count else None,
            "mean_length": float(np.mean(self.lengths)) if count else None,
        }


class EpisodeSample:
    """The first `size` episodes to start, each followed to its end.

    The first to end would be mostly short ones, since many agents play at once. Whether an episode is among the
    first to start is settled before it is played.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self.ended: list[list[float]] = []
        self._counted: dict[int, list[float]] = {}  # Totals so far, by agent.
        self._uncounted: set[int] = set()  # Agents whose episode started when the sample was full.

    @property
    def is_complete(self) -> bool:
        return len(self.ended) >= self.size

    def add(self, batch: Batch) -> None:
        for key in self._earn(batch.endings):
            self._uncounted.discard(key)
            if key in self._counted:
                self.ended.append(self._counted.pop(key))
        # As in training, what arrives with an episode's first observation was earned by no action, and is dropped.
        for key in self._earn(batch.decisions):
            if key in self._counted or key in self._uncounted:
                continue
            if len(self.ended) + len(self._counted) < self.size:
                self._counted[key] = [0.0, 0.0, 0]
            else:
                self._uncounted.add(key)

    def abandon(self, game: int) -> None:
        """The game has restarted. The next episodes to start take the places of those that were under way."""
        self._counted = {key: totals for key, totals in self._counted.items() if game_of(key) != game}
        self._uncounted = {key for key in self._uncounted if game_of(key) != game}

    def score(self, team: BehaviorId, source: Path) -> Score:
        totals = np.reshape(self.ended, (-1, 3)).T
        return Score(
            team, source, totals[_REWARD].tolist(), totals[_GROUP_REWARD].tolist(), totals[_LENGTH].astype(int).tolist()
        )

    def _earn(self, agents: Agents | None) -> list[int]:
        """Credits each agent's last action, and returns the agents' keys."""
        if not agents:
            return []
        keys, records = agents.keys.tolist(), agents.records
        for key, reward, group_reward in zip(keys, records.reward.tolist(), records.group_reward.tolist(), strict=True):
            if totals := self._counted.get(key):
                totals[_REWARD] += reward
                totals[_GROUP_REWARD] += group_reward
                totals[_LENGTH] += 1
        return keys
