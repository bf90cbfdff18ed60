"""The one form that experience takes, in buffers, replay and demonstrations alike."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from tf_trainers.memory import release_freed_memory
from tf_trainers.specs import BehaviorSpec

_LARGE_BYTES = 1 << 20

Column = Any  # An array on the host, and a tensor inside a graph.


class Ending(IntEnum):
    """Why a segment closed."""

    NONE = 0  # It reached the time horizon, and its episode goes on in another segment.
    DONE = 1
    INTERRUPTED = 2  # By a time limit.
    ABANDONED = 3  # The game was reset or lost, so the episode has no score.


class Mates(NamedTuple):
    """The other members of each row's group. There is room for `width` of them."""

    obs: tuple[Column, ...]  # per sensor: [N, width, *shape]
    unsquashed: Column  # [N, width, continuous] float32
    discrete: Column  # [N, width, branches] int32
    present: Column  # [N, width] bool
    reward: Column  # [N] float32, what the mates earned for themselves while this row's action lasted
    fallen: Column  # [N] bool, on a closing row: the group played on without this agent
    over: Column  # [N] bool, on a closing row: the whole group's episode truly ended

    @classmethod
    def zeros(cls, spec: BehaviorSpec, rows: int, width: int) -> Mates:
        own = Steps.zeros(spec, rows)
        each = map_columns(lambda column: column[:, None], (own.obs, own.unsquashed, own.discrete, own.acted))
        return cls(*each, own.reward, own.done, own.done.copy()).widened(width)

    @property
    def width(self) -> int:
        return self.present.shape[1]

    def widened(self, width: int) -> Mates:
        def pad(column: np.ndarray) -> np.ndarray:
            if column.ndim == 1:
                return column
            return np.pad(column, [(0, 0), (0, width - self.width), *[(0, 0)] * (column.ndim - 2)])

        return self if width == self.width else map_columns(pad, self)


class Steps(NamedTuple):
    """Segments of one behavior's episodes, end to end. Row i of every column is the same moment.

    A segment of T actions takes T + 1 rows. Its closing row holds only the observation that came after
    the last action. So the next observation is always in the next row, and none is stored twice.
    """

    obs: tuple[Column, ...]  # per sensor: [N, *shape] of the sensor's dtype
    allowed: Column  # [N, choices] bool
    memory: Column  # [N, memory size] float32, the actor's state going into this step
    continuous: Column  # [N, continuous] float32, as the game received it
    unsquashed: Column  # [N, continuous] float32, the Gaussian draw behind that action
    discrete: Column  # [N, branches] int32
    log_prob: Column  # [N, continuous + branches] float32, of each part of the action when it was drawn
    reward: Column  # [N] float32, earned by this row's action
    group_reward: Column  # [N] float32, likewise
    done: Column  # [N] bool, the episode truly ended after this action; false at a time limit
    acted: Column  # [N] bool, false on a closing row
    ending: Column  # [N] int8, an `Ending` on a closing row, and 0 elsewhere
    episode: Column  # [N] int64, the same for all segments of one episode, which come in order
    mates: Any = ()  # `Mates` for a trainer of groups, and otherwise no columns at all

    @classmethod
    def zeros(cls, spec: BehaviorSpec, rows: int, memory_size: int = 0, mates: int = 0) -> Steps:
        def column(dtype: type, *shape: int) -> np.ndarray:
            return np.zeros((rows, *shape), dtype)

        actions = spec.actions
        return cls(
            obs=tuple(column(sensor.dtype, *sensor.shape) for sensor in spec.sensors),
            allowed=column(np.bool_, actions.choices),
            memory=column(np.float32, memory_size),
            continuous=column(np.float32, actions.continuous),
            unsquashed=column(np.float32, actions.continuous),
            discrete=column(np.int32, len(actions.branches)),
            log_prob=column(np.float32, actions.continuous + len(actions.branches)),
            reward=column(np.float32),
            group_reward=column(np.float32),
            done=column(np.bool_),
            acted=column(np.bool_),
            ending=column(np.int8),
            episode=column(np.int64),
            mates=Mates.zeros(spec, rows, mates) if mates else (),
        )

    @property
    def rows(self) -> int:
        return len(self.acted)

    @property
    def nbytes(self) -> int:
        sizes: list[int] = []
        map_columns(lambda column: sizes.append(column.nbytes), self)
        return sum(sizes)

    def take(self, rows: np.ndarray) -> Steps:
        return take(self, rows)

    def next_obs(self, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        return take(self.obs, self.next_rows(rows))

    def next_rows(self, rows: np.ndarray) -> np.ndarray:
        """What came after the actions in `rows`. A closing row gives itself, and a ring wraps around."""
        return (rows + self.acted[rows]) % self.rows

    def segments(self) -> tuple[np.ndarray, np.ndarray]:
        """The first row and the closing row of each segment."""
        closing = np.flatnonzero(~self.acted)
        return np.append(0, closing + 1)[:-1], closing


def map_columns[Columns](function: Callable[..., Any], first: Columns, *others: Columns) -> Columns:
    """Applies `function` to each column, or to matching columns, of tuples that may be named and nested."""
    if not isinstance(first, tuple):
        return function(first, *others)
    mapped = [map_columns(function, *matching) for matching in zip(first, *others, strict=True)]
    rebuild: Any = getattr(first, "_make", tuple)
    return rebuild(mapped)


def take[Columns](columns: Columns, rows: np.ndarray) -> Columns:
    return map_columns(lambda column: column.take(rows, axis=0), columns)


def concatenate[Columns](parts: Sequence[Columns]) -> Columns:
    return parts[0] if len(parts) == 1 else map_columns(lambda *columns: np.concatenate(columns), *parts)


def drain(parts: list[Steps]) -> Steps:
    """Joins the parts and empties the list as it goes, so that a buffer of images is never in memory twice."""
    end = sum(part.rows for part in parts)
    whole = map_columns(lambda column: np.empty((end, *column.shape[1:]), column.dtype), parts[0])
    while parts:
        part = parts.pop()
        put(whole, slice(end - part.rows, end), part)
        end -= part.rows
        if part.nbytes > _LARGE_BYTES:
            release_freed_memory()
    return whole


def put[Columns](target: Columns, rows: np.ndarray | slice, source: Columns) -> None:
    map_columns(lambda column, values: column.__setitem__(rows, values), target, source)
