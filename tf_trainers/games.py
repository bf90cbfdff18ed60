"""What a run needs from its games, whatever their era and wherever they run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from tf_trainers.settings import RunOptions, Sampler
from tf_trainers.specs import BehaviorId, BehaviorSpec, GameInfo
from tf_trainers.stats import Aggregation


class Records(NamedTuple):
    """What N distinct agents of one team sent. Every number is finite. Arrays may be read-only."""

    agent_id: np.ndarray  # [N] int32, unique within one game only
    obs: tuple[np.ndarray, ...]  # per sensor: [N, *shape] of the sensor's dtype
    reward: np.ndarray  # [N] float32, earned by the agent's previous action
    allowed: np.ndarray  # [N, choices] bool; in a decision, each branch allows at least one choice
    interrupted: np.ndarray  # [N] bool; in an ending, whether a time limit caused it
    group_id: np.ndarray  # [N] int32, 0 for no group
    group_reward: np.ndarray  # [N] float32


class Report(NamedTuple):
    """One team's part of a tick. Endings come first: an agent in both has started its next episode."""

    spec: BehaviorSpec
    endings: Records | None  # The last observations of finished episodes. They take no action.
    decisions: Records | None  # The agents that wait for an action.


class Actions(NamedTuple):
    """A row for each row of `Report.decisions`."""

    continuous: np.ndarray  # [N, continuous] float32
    discrete: np.ndarray  # [N, branches] int32


@dataclass
class Tick:
    """One message from one game, which now waits for its reply."""

    game: int  # The index of the game, from 0.
    info: GameInfo
    reports: dict[BehaviorId, Report]  # Only teams that sent a record.
    stats: list[tuple[str, float, Aggregation]] = field(default_factory=list)
    fresh: bool = False  # The game was just started, restarted or reset: its earlier episodes will never end.


class GameStopped(Exception):  # noqa: N818
    """The user stopped the game, as with Play in the editor. The run saves and ends in success."""


class Games(Protocol):
    """A source of games. A run calls `set_parameters`, `start`, then `receive` and `reply` in turn, then `close`."""

    def start(self) -> None:
        """Starts the games, or starts listening for them, and returns without waiting."""

    def receive(self) -> list[Tick]:
        """A tick from every game that is ready. Blocks for the first, but returns [] after about 0.2 s."""

    def reply(self, game: int, actions: Mapping[BehaviorId, Actions]) -> None:
        """Answers a game's tick, without waiting for the game."""

    def set_parameters(self, parameters: Mapping[str, Sampler]) -> None:
        """Sets environment parameters from the next reply on, in every game, restarted ones included."""

    def reset(self) -> None:
        """Restarts every agent. Called with no tick unanswered; each game's next tick is `fresh`."""

    def close(self) -> None:
        """Ends the games. Safe to call at any moment, and twice."""


# From the run's options, which hold its seed, and the folder for the games' logs.
GamesFactory = Callable[[RunOptions, Path], Games]
