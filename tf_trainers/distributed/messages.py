"""All that ranks say to each other. Rank 0 talks with every other rank, and those with it alone.

After the `Welcome`, each `Dispatch` is answered by a `Bulletin` and each bulletin by a dispatch. So one message at most
is under way for each rank, and all of a dispatch was played under one bulletin.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tf_trainers.experience.steps import Steps
from tf_trainers.settings import Sampler
from tf_trainers.specs import BehaviorId, BehaviorSpec, GameInfo
from tf_trainers.stats import Aggregation

WeightValues = Mapping[str, np.ndarray]


class Welcome(NamedTuple):
    """Rank 0 has the run's folder, so the games may start."""

    seed: int
    parameters: dict[str, Sampler]


class Sighting(NamedTuple):
    """A team has appeared on a rank."""

    team: BehaviorId
    spec: BehaviorSpec
    info: GameInfo
    agents: int  # Of its behavior, in one game.


class Play(NamedTuple):
    """What one behavior did on a rank."""

    steps: Steps
    counted: int  # How far that moves the step count.
    actions: int  # All that were recorded, those of segments that are still open included.
    tally: dict[str, Any] | None  # With self-play, the fields of a `Tally`.


class Dispatch(NamedTuple):
    sightings: list[Sighting]
    plays: dict[str, Play]
    stats: list[tuple[str, float, Aggregation]]  # The games' own.


class Role(NamedTuple):
    """All that it takes to play a behavior."""

    architecture: dict[str, Any]
    settings: dict[str, Any]
    seed: int
    training: bool
    counts_at_once: bool
    records_groups: bool
    allowance: int  # After this many actions, a rank waits for the next bulletin.


class News(NamedTuple):
    """Where one behavior stands."""

    role: Role | None  # The first time only.
    step: int
    finished: bool
    weights: WeightValues  # Those that have changed.
    opponents: dict[int, WeightValues]  # By team: those that have been swapped in.


class Bulletin(NamedTuple):
    news: dict[str, News]
    parameters: dict[str, Sampler] | None  # If the lessons have changed.
    must_reset: bool
    turn: int  # Of self-play.


class Stop(NamedTuple):
    """The games may end while rank 0 saves."""

    steps: dict[str, int]


class Goodbye(NamedTuple):
    """A rank's last message."""

    reason: str = ""
    failed: bool = False
    diverged: str | None = None  # The behavior whose weights were the cause.
