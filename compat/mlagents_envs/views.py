"""Shows the trainer's records as the steps of `base_env`, in arrays that the script owns."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from mlagents_envs.base_env import (
    ActionSpec,
    BatchedStepResult,
    BehaviorSpec,
    DecisionSteps,
    DimensionProperty,
    ObservationSpec,
    ObservationType,
    TerminalSteps,
)
from tf_trainers import specs
from tf_trainers.games import Records
from tf_trainers.unity.eras import Era
from tf_trainers.unity.records import RecordReader, SentRecords
from tf_trainers.unity.sensors import WireSensor


class StepsView:
    """One behavior's converter. The trainer holds every image channels last."""

    def __init__(
        self,
        spec: specs.BehaviorSpec,
        channels_first: Sequence[bool] = (),
        properties: Sequence[tuple[int, ...]] = (),
    ) -> None:
        """The last two have an entry per sensor."""
        self._channels_first = list(channels_first or repeat(False, len(spec.sensors)))
        self._branch_bounds = spec.actions.branch_bounds
        described = zip(spec.sensors, self._channels_first, properties or repeat(()), strict=False)
        self.spec = BehaviorSpec(
            [_observation_spec(*sensor) for sensor in described],
            ActionSpec(spec.actions.continuous, spec.actions.branches),
        )
        # Most steps have no endings. Arrays without rows cannot be changed, so all those steps can share them.
        self._no_endings = TerminalSteps.empty(self.spec)

    @classmethod
    def of_game(cls, reader: RecordReader, era: Era, image_layout: str | None = None) -> StepsView:
        """Images are laid out as `image_layout` says, or else as the game declares them."""
        channels_first, properties = [], []
        for sensor in reader.sensors:
            declared = _declares_channels_first(sensor, era)
            wanted = image_layout == "chw" if image_layout and len(sensor.shape) == 3 else declared
            channels_first.append(wanted)
            properties.append(tuple(np.roll(sensor.properties, wanted - declared).tolist()))
        return cls(reader.spec, channels_first, properties)

    def decisions(self, records: Records | None) -> DecisionSteps:
        if records is None:
            return DecisionSteps.empty(self.spec)
        return DecisionSteps(
            self._obs(records),
            records.reward.copy(),
            records.agent_id.copy(),
            self._masks(records),
            records.group_id.copy(),
            records.group_reward.copy(),
        )

    def endings(self, records: Records | None) -> TerminalSteps:
        if records is None:
            none = self._no_endings
            return TerminalSteps(
                none.obs.copy(), none.reward, none.interrupted, none.agent_id, none.group_id, none.group_reward
            )
        return TerminalSteps(
            self._obs(records),
            records.reward.copy(),
            records.interrupted.copy(),
            records.agent_id.copy(),
            records.group_id.copy(),
            records.group_reward.copy(),
        )

    def batched(self, batch: SentRecords | None) -> BatchedStepResult:
        if batch is None:
            return BatchedStepResult.empty(self.spec)
        records, done = batch
        columns = records.reward, done, records.interrupted, records.agent_id
        reward, done, max_step, agent_id = (column.copy() for column in columns)
        return BatchedStepResult(self._obs(records), reward, done, max_step, agent_id, self._masks(records))

    def _obs(self, records: Records) -> list[np.ndarray]:
        return [
            as_floats(readings.transpose(0, 3, 1, 2) if first else readings)
            for readings, first in zip(records.obs, self._channels_first, strict=True)
        ]

    def _masks(self, records: Records) -> list[np.ndarray] | None:
        return [~records.allowed[:, start:stop] for start, stop in self._branch_bounds] or None


def as_floats(readings: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """A copy, with pixels from 0 to 1."""
    floats: np.ndarray = readings.astype(dtype, order="C")
    if readings.dtype == np.uint8:
        floats /= 255
    return floats


def _declares_channels_first(sensor: WireSensor, era: Era) -> bool:
    # A compressed camera may swap height and width in its declaration, so only the channels' place tells.
    return era.shapes_are_channels_first and len(sensor.shape) == 3 and sensor.shape[0] == sensor.spec.shape[2]


def _observation_spec(sensor: specs.SensorSpec, channels_first: bool, properties: tuple[int, ...]) -> ObservationSpec:
    shape = (sensor.shape[2], *sensor.shape[:2]) if channels_first else sensor.shape
    kind = ObservationType.GOAL_SIGNAL if sensor.is_goal else ObservationType.DEFAULT
    return ObservationSpec(shape, tuple(map(DimensionProperty, properties or (0,) * len(shape))), kind, sensor.name)
