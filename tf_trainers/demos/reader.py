"""One .demo file as segments of experience."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError

from tf_trainers.demos import limits
from tf_trainers.demos.actions import RecordedActions, read_actions
from tf_trainers.demos.container import Container
from tf_trainers.errors import DemoError, GameError
from tf_trainers.experience.steps import Steps, map_columns
from tf_trainers.specs import ActionSpec, BehaviorSpec, Version
from tf_trainers.unity.brains import read_brain
from tf_trainers.unity.eras import Era
from tf_trainers.unity.records import RecordReader

_BATCH_BYTES, _BATCH_RECORDS = 2**23, 4096


@dataclass(frozen=True)
class Demonstration:
    name: str
    spec: BehaviorSpec
    steps: Steps  # One segment an episode, numbered from 0. `unsquashed` and `log_prob` are not recorded, and zero.
    episodes: int  # With one that was under way when the recording stopped.
    mean_reward: float  # Of the episodes that ended, or of the only one if none did.
    is_early: bool = False  # Recorded by UnitySDK 0.11 or before.


def read_demonstration(
    path: str | Path,
    *,
    actions: ActionSpec | None = None,
    package: Version = (0, 0, 0),
    float_order: str = "auto",
    shifted: bool | None = None,
) -> Demonstration:
    """The keywords supply what a file does not say about itself.

    actions: the behavior's, for a file whose header lacks those of its actuator components.
    package, float_order: the game's, which decide the order of uncompressed pixels.
    shifted: whether a record holds the answer to its observation, not the action that led to it as Unity records.
    """
    try:
        return _read(Container(Path(path)), actions, package, float_order, shifted)
    except OSError as error:
        raise DemoError(f"The demonstration {path} cannot be opened: {error.strerror}. Check demo_path.") from error
    except MemoryError:
        raise DemoError(f"The demonstration {path} does not fit in memory. Use a shorter recording.") from None
    except (ValueError, DecodeError, GameError) as error:
        cause = "it is damaged, or it is not a .demo file" if isinstance(error, DecodeError) else str(error).rstrip(".")
        raise DemoError(f"The demonstration {path} cannot be used: {cause}. Replace or remove the file.") from error


def _read(
    container: Container, expected: ActionSpec | None, package: Version, float_order: str, shifted: bool | None
) -> Demonstration:
    # A file does not name its era, but all that matters here is whether its header describes the sensors.
    era = Era((0, 10, 0) if container.is_bare else (0, 12, 0), package)
    brain = read_brain(container.brain, era)
    actions = read_actions(container, brain.actions, expected)
    brain = replace(brain, actions=actions.spec)
    reader = RecordReader(brain, container.infos(0, 1), era, float_order)
    steps, closes = _read_records(container, reader)
    episodes, mean_reward = _score(steps, closes)
    if shifted is None:  # Unity's converter moved each action up one record, which left the last without one.
        shifted = not (container.is_bare or container.has_trailer or actions.present[-1])
    _pair_up(steps, closes, actions, shifted)
    if not actions.typed:
        _drop_lost_actions(steps, closes)

    # The closing row of one episode never starts the next, and a record that belongs to no step is dropped.
    kept = steps.acted | np.roll(steps.acted, 1)
    if not kept.any():
        raise ValueError("it holds no step whose action was recorded")
    if not kept.all():
        steps = map_columns(partial(_compact, np.flatnonzero(kept)), steps)
    steps.episode[1:] = np.cumsum(~steps.acted[:-1])
    _blank_closing_rows(steps)
    return Demonstration(container.name, reader.spec, steps, episodes, mean_reward, container.is_bare)


def _read_records(container: Container, reader: RecordReader) -> tuple[Steps, np.ndarray]:
    """A row for each record as it stands, and which of them end an episode."""
    row_bytes = Steps.zeros(reader.spec, 1).nbytes
    if (size := container.count * row_bytes) > limits.DECODED_BYTES:
        raise ValueError(f"it would take {size:,} bytes of memory, and the limit is {limits.DECODED_BYTES:,}")
    steps, closes = Steps.zeros(reader.spec, container.count), np.zeros(container.count, bool)
    batch = min(_BATCH_RECORDS, 1 + _BATCH_BYTES // row_bytes)
    for start in range(0, container.count, batch):
        rows = slice(start, start + batch)
        records, closes[rows] = reader.read(container.infos(rows.start, rows.stop))
        for column, readings in zip(steps.obs, records.obs, strict=True):
            column[rows] = readings
        steps.allowed[rows] = records.allowed
        steps.reward[rows] = records.reward
        steps.group_reward[rows] = records.group_reward
        steps.done[rows] = closes[rows] & ~records.interrupted
    return steps, closes


def _score(records: Steps, closes: np.ndarray) -> tuple[int, float]:
    """The number of episodes, and their mean reward."""
    endings = np.flatnonzero(closes)
    earned = (records.reward + records.group_reward).astype(float)
    if not len(endings):
        return 1, float(earned.sum())
    under_way = not closes[-2:].any()
    return len(endings) + under_way, float(earned[: endings[-1] + 1].sum() / len(endings))


def _pair_up(steps: Steps, closes: np.ndarray, actions: RecordedActions, shifted: bool) -> None:
    """Unity writes a record before its decision, so what an observation led to is found in the next one."""
    steps.acted[:-1] = ~closes[:-1]
    for outcome in steps.reward, steps.group_reward, steps.done:
        outcome[:] = np.roll(outcome, -1)

    acting = np.flatnonzero(steps.acted)
    source = acting if shifted else acting + 1
    if not actions.present[source].all():
        raise ValueError("a step has no action")
    stored_at = np.cumsum(actions.present)[source] - 1
    steps.continuous[acting] = actions.continuous[stored_at]
    steps.discrete[acting] = actions.discrete[stored_at]

    # Nothing stops a player from taking a masked action, which a policy bound by the mask could never match.
    for branch, (first, _) in enumerate(actions.spec.branch_bounds):
        steps.allowed[acting, first + steps.discrete[acting, branch]] = True


def _drop_lost_actions(steps: Steps, closes: np.ndarray) -> None:
    """In place of every episode's last action, some recorders before package 1.4 store zeros or the one before."""
    last = np.flatnonzero(steps.acted & np.roll(closes, -1))
    final, previous = (np.hstack([steps.continuous[rows], steps.discrete[rows]]) for rows in (last, last - 1))
    if not final.any() or np.array_equal(final, previous):
        steps.acted[last] = False


def _compact(rows: np.ndarray, column: np.ndarray) -> np.ndarray:
    """`column[rows]` in place, since a copy of the pictures would double the memory needed."""
    kept = column[: len(rows)]
    batch = 1 + _BATCH_BYTES // (1 + column[0].nbytes)
    for start in range(0, len(rows), batch):
        kept[start : start + batch] = column[rows[start : start + batch]]
    return kept


def _blank_closing_rows(steps: Steps) -> None:
    closing = ~steps.acted
    for column in steps.continuous, steps.discrete, steps.reward, steps.group_reward, steps.done:
        column[closing] = 0
    steps.allowed[closing] = True
