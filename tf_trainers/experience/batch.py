"""One team's records from all the games that are ready, so that one call can act for them all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tf_trainers.experience.slots import agent_keys
from tf_trainers.experience.steps import concatenate
from tf_trainers.games import Records


class Agents(NamedTuple):
    keys: np.ndarray  # [N] int64, unique among all games
    records: Records

    @classmethod
    def pool(cls, by_game: Sequence[tuple[int, Records | None]]) -> Agents | None:
        parts = [cls(agent_keys(game, records.agent_id), records) for game, records in by_game if records is not None]
        return concatenate(parts) if parts else None


class Batch(NamedTuple):
    """Endings come first: an agent in both has started its next episode."""

    endings: Agents | None
    decisions: Agents | None


class Choice(NamedTuple):
    """What a policy answered to `Batch.decisions`. The columns are those of `Steps`."""

    continuous: np.ndarray
    discrete: np.ndarray
    unsquashed: np.ndarray
    log_prob: np.ndarray
    memory: np.ndarray
