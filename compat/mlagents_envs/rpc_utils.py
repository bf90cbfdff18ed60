"""Turns the messages of `communicator_objects`, as found in demonstrations, into specs and steps."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from mlagents_envs.base_env import BehaviorSpec, DecisionSteps, TerminalSteps
from mlagents_envs.exception import UnityObservationException
from mlagents_envs.views import StepsView, as_floats
from tf_trainers.errors import GameError
from tf_trainers.specs import ActionSpec
from tf_trainers.unity import images
from tf_trainers.unity.brains import Brain, read_brain
from tf_trainers.unity.eras import Era
from tf_trainers.unity.records import RecordReader
from tf_trainers.unity.schema import delimited

_ERA = Era.parse("1.5.0", "3.0.0")  # Here each image's own dimension properties say where its channels are.


def behavior_spec_from_proto(brain_param_proto: Any, agent_info: Any) -> BehaviorSpec:
    try:
        reader = RecordReader(read_brain(brain_param_proto.SerializeToString(), _ERA), _payload([agent_info]), _ERA)
    except GameError as error:
        raise UnityObservationException(str(error)) from None
    return StepsView.of_game(reader, _ERA).spec


def steps_from_proto(
    agent_info_list: Collection[Any], behavior_spec: BehaviorSpec
) -> tuple[DecisionSteps, TerminalSteps]:
    decisions = _steps([info for info in agent_info_list if not info.done], behavior_spec, "decisions")
    endings = _steps([info for info in agent_info_list if info.done], behavior_spec, "endings")
    return decisions or DecisionSteps.empty(behavior_spec), endings or TerminalSteps.empty(behavior_spec)


def process_pixels(image_bytes: bytes, expected_channels: int, mappings: Sequence[int] | None = None) -> np.ndarray:
    """[height, width, channels] from 0 to 1."""
    try:
        return as_floats(images.to_channels(images.decode_planes(image_bytes), expected_channels, list(mappings or ())))
    except ValueError as error:
        raise UnityObservationException(f"An image cannot be used: {error}.") from None


def _steps(infos: list[Any], spec: BehaviorSpec, kind: str) -> Any:
    if not infos:
        return None
    actions = ActionSpec(spec.action_spec.continuous_size, tuple(spec.action_spec.discrete_branches))
    payload = _payload(infos)
    try:
        reader = RecordReader(Brain("", actions), payload, _ERA)
        records = reader.read(payload).records
    except GameError as error:
        raise UnityObservationException(str(error)) from None
    view = StepsView.of_game(reader, _ERA)
    if view.spec.observation_shapes != spec.observation_shapes:
        raise UnityObservationException(
            f"The observations have shapes {view.spec.observation_shapes}, but the spec has {spec.observation_shapes}."
        )
    return getattr(view, kind)(records)


def _payload(infos: list[Any]) -> bytes:
    return b"".join(delimited(1, info.SerializeToString()) for info in infos)
