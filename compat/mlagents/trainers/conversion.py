"""Turns specs, steps and buffers of the original's shapes into the trainer's, and back."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np

from mlagents.trainers.buffer import AgentBuffer, AgentBufferField, BufferException
from mlagents.trainers.trajectory import NEXT_OBS, OBS, ObsKeys
from mlagents_envs.base_env import BehaviorSpec, DimensionProperty, ObservationSpec, ObservationType
from mlagents_envs.views import as_floats
from tf_trainers import specs
from tf_trainers.errors import GameError
from tf_trainers.experience.steps import Ending, Steps
from tf_trainers.games import Records

# With no Unity game to ask, models are written for the package of the last release that trained with TensorFlow.
NO_GAME = specs.GameInfo("1.3.0", (1, 7, 0))


def to_spec(spec: BehaviorSpec) -> specs.BehaviorSpec:
    sensors = tuple(
        specs.SensorSpec(
            (*each.shape[1:], each.shape[0]) if _is_channels_first(each) else tuple(each.shape),
            each.name,
            each.observation_type is ObservationType.GOAL_SIGNAL,
        )
        for each in spec.observation_specs
    )
    actions = spec.action_spec
    return specs.BehaviorSpec(sensors, specs.ActionSpec(actions.continuous_size, tuple(actions.discrete_branches)))


def _is_channels_first(spec: ObservationSpec) -> bool:
    spatial = DimensionProperty.TRANSLATIONAL_EQUIVARIANCE
    return [kind == spatial for kind in spec.dimension_property] == [False, True, True]


def channels_first(spec: BehaviorSpec) -> tuple[int, ...]:
    """The indices of the sensors whose images a script has channels first."""
    return tuple(index for index, each in enumerate(spec.observation_specs) if _is_channels_first(each))


def as_script_sees(obs: Sequence[np.ndarray], turned: Sequence[int]) -> list[np.ndarray]:
    """Columns as floats, with the channels first in those that `turned` lists."""
    floats = map(as_floats, obs)
    return [column.transpose(0, 3, 1, 2) if index in turned else column for index, column in enumerate(floats)]


def channels_last(images: Any, shape: tuple[int, ...]) -> Any:
    """Turns one image or many to `shape`, if they have its channels first. Those of a demonstration may not."""
    return np.moveaxis(images, -3, -1) if np.shape(images)[-3:] == (shape[2], *shape[:2]) else images


def to_obs(obs: Sequence[Any], spec: BehaviorSpec, rows: int) -> tuple[np.ndarray, ...]:
    """Copies, with images channels last."""
    arrays = [np.array(readings, np.float32) for readings in obs]
    shapes, expected = [array.shape for array in arrays], [(rows, *shape) for shape in spec.observation_shapes]
    if shapes != expected:
        raise GameError(f"The observations have shapes {shapes}, but the BehaviorSpec makes them {expected}.")
    return tuple(
        np.ascontiguousarray(array.transpose(0, 2, 3, 1)) if _is_channels_first(each) else array
        for array, each in zip(arrays, spec.observation_specs, strict=True)
    )


def as_stored(readings: np.ndarray, dtype: Any) -> np.ndarray:
    """The trainer keeps a Unity game's compressed cameras as bytes."""
    return np.rint(readings * 255).astype(np.uint8) if dtype == np.uint8 else readings


def to_records(steps: Any, spec: BehaviorSpec) -> Records | None:
    """From `DecisionSteps` or `TerminalSteps`."""
    if not (rows := len(steps)):
        return None
    branches = spec.action_spec.discrete_branches
    allowed = np.ones((rows, sum(branches)), bool)
    if branches and getattr(steps, "action_mask", None) is not None:
        allowed[:] = np.logical_not(np.hstack(steps.action_mask))
        if not np.logical_or.reduceat(allowed, np.cumsum([0, *branches[:-1]]), axis=1).all():
            raise GameError("An action mask forbids every choice of a branch. Leave at least one allowed.")
    records = Records(
        np.array(steps.agent_id, np.int32),
        to_obs(steps.obs, spec, rows),
        np.array(steps.reward, np.float32),
        allowed,
        np.array(getattr(steps, "interrupted", [False] * rows), bool),
        np.array(steps.group_id, np.int32),
        np.array(steps.group_reward, np.float32),
    )
    if not all(np.isfinite(column).all() for column in (*records.obs, records.reward, records.group_reward)):
        raise GameError("An observation or a reward is NaN or infinite. Look for a division by zero in the game.")
    return records


def read_field(buffer: AgentBuffer, key: str, *shape: int, turned: bool = False) -> np.ndarray:
    """[entries, *shape]. A field of no width need not be there."""
    expected = (buffer.num_experiences, *shape)
    if not all(expected):
        return np.zeros(expected, np.float32)
    values = np.array(buffer.get(key, ()), np.float32)
    if turned:
        values = channels_last(values, shape)
    if values.shape != expected:
        raise BufferException(f"The field {key!r} has shape {values.shape}, but this behavior needs {expected}.")
    return values


def to_steps(
    buffer: AgentBuffer, spec: specs.BehaviorSpec, memory_size: int, turned: Sequence[int] = ()
) -> tuple[Steps, np.ndarray]:
    """From the fields of `Trajectory.to_agentbuffer`. Also gives the row that each entry went to.

    `turned` is from `channels_first`.
    """
    obs, after = _read_obs(buffer, spec, OBS, turned), _read_obs(buffer, spec, NEXT_OBS, turned)
    done, real = read_field(buffer, "done") > 0, read_field(buffer, "masks") > 0
    # A segment goes on for as long as an entry's next observation is the next entry's own.
    last = done | ~np.roll(real, -1)
    last[-1:] = True
    for own, following in zip(obs, after, strict=True):
        last[:-1] |= (own[1:] != following[:-1]).any(axis=tuple(range(1, own.ndim)))
    last &= real
    rows = np.arange(len(last)) + np.cumsum(last) - last
    closing = rows[last] + 1

    steps, actions = Steps.zeros(spec, len(rows) + len(closing), memory_size), spec.actions
    for column, own, following in zip(steps.obs, obs, after, strict=True):
        column[rows], column[closing] = as_stored(own, column.dtype), as_stored(following[last], column.dtype)
    steps.allowed[:] = True
    steps.allowed[rows[real]] = _read_allowed(buffer, actions)[real]
    steps.memory[rows] = read_field(buffer, "memory", memory_size)
    steps.reward[rows] = read_field(buffer, "environment_rewards")
    steps.done[rows], steps.acted[rows] = done, real
    steps.ending[closing] = np.where(done[last], Ending.DONE, Ending.NONE)
    _read_actions(buffer, actions, steps, rows)
    return steps, rows


def _read_obs(buffer: AgentBuffer, spec: specs.BehaviorSpec, keys: ObsKeys, turned: Sequence[int]) -> list[np.ndarray]:
    sizes = [sensor.shape[0] for sensor in spec.sensors if sensor.kind is specs.SensorKind.VECTOR]
    vectors = np.split(read_field(buffer, keys.vector, sum(sizes)), np.cumsum(sizes, dtype=int), axis=1)
    camera_keys = (f"{keys.camera}{n}" for n in count())
    return [
        vectors.pop(0)
        if sensor.kind is specs.SensorKind.VECTOR
        else read_field(buffer, next(camera_keys), *sensor.shape, turned=index in turned)
        for index, sensor in enumerate(spec.sensors)
    ]


def _read_allowed(buffer: AgentBuffer, actions: specs.ActionSpec) -> np.ndarray:
    """A trajectory with no masks gives a column for each of its `action_probs`, continuous ones included."""
    widest = actions.continuous + actions.choices
    masks = [mask[actions.continuous :] if len(mask) == widest else mask for mask in buffer.get("action_mask", ())]
    return read_field(AgentBuffer({**buffer, "action_mask": masks}), "action_mask", actions.choices) > 0


def _read_actions(buffer: AgentBuffer, actions: specs.ActionSpec, steps: Steps, rows: np.ndarray) -> None:
    """Continuous parts come first in every field."""
    size = actions.continuous
    taken = read_field(buffer, "actions", size + len(actions.branches))
    steps.continuous[rows], steps.discrete[rows] = taken[:, :size], taken[:, size:]
    if "actions_pre" in buffer:
        steps.unsquashed[rows] = read_field(buffer, "actions_pre", size)
    if "action_probs" in buffer:
        log_probs = read_field(buffer, "action_probs", size + actions.choices)
        starts = np.array([size + start for start, _ in actions.branch_bounds], int)
        chosen = np.take_along_axis(log_probs, starts + steps.discrete[rows], axis=1)
        steps.log_prob[rows] = np.hstack([log_probs[:, :size], chosen])


def to_buffer(steps: Steps, turned: Sequence[int] = ()) -> AgentBuffer:
    """A copy, with an entry for each action."""
    rows = np.flatnonzero(steps.acted)
    actions = np.hstack([steps.continuous, steps.discrete])
    fields = {
        **OBS.fields(as_script_sees([column[rows] for column in steps.obs], turned), batched=True),
        **NEXT_OBS.fields(as_script_sees(steps.next_obs(rows), turned), batched=True),
        "actions": actions[rows],
        "prev_action": np.where(steps.acted[rows - 1, None], actions[rows - 1], 0),
        "action_mask": steps.allowed[rows],
        "memory": steps.memory[rows],
        "environment_rewards": steps.reward[rows],
        "done": steps.done[rows],
        "masks": steps.acted[rows],
    }
    return AgentBuffer({key: AgentBufferField(np.asarray(column, np.float32)) for key, column in fields.items()})
