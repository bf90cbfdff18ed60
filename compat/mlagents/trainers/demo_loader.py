"""Demonstrations as buffers or as messages, and back."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from google.protobuf import proto
from google.protobuf.message import DecodeError

from mlagents.trainers.buffer import AgentBuffer, AgentBufferField
from mlagents.trainers.conversion import as_script_sees, channels_first, to_buffer, to_spec
from mlagents.trainers.trajectory import ObsUtil
from mlagents_envs import communicator_objects
from mlagents_envs.base_env import BehaviorSpec
from mlagents_envs.rpc_utils import behavior_spec_from_proto
from mlagents_envs.views import StepsView
from tf_trainers.demos import load_demonstrations, read_demonstration
from tf_trainers.demos.container import BRAIN_OFFSET, Container
from tf_trainers.demos.fitting import find_demonstrations
from tf_trainers.errors import DemoError
from tf_trainers.experience.steps import Steps
from tf_trainers.files import written_aside

INITIAL_POS = BRAIN_OFFSET
_messages: Any = communicator_objects


def get_demo_files(path: str | Path) -> list[str]:
    place = Path(path)
    if not place.exists():
        raise FileNotFoundError(f"There is no demonstration at {place.absolute()}.")
    if place.is_file() and place.suffix.lower() != ".demo":
        raise ValueError(f"{place} is not a .demo file.")
    try:
        return [str(file) for file in find_demonstrations(place)]
    except DemoError as error:
        raise ValueError(str(error)) from None


def demo_to_buffer(
    file_path: str | Path, sequence_length: int, expected_behavior_spec: BehaviorSpec | None = None
) -> tuple[BehaviorSpec, AgentBuffer]:
    """An entry for each action, beside the observation that it answered. Episodes are padded to whole sequences."""
    first = get_demo_files(file_path)[0]
    try:
        spec = to_spec(expected_behavior_spec) if expected_behavior_spec else read_demonstration(first).spec
        steps = load_demonstrations(file_path, spec)
    except DemoError as error:
        raise RuntimeError(str(error)) from None
    buffer, turned = AgentBuffer(), channels_first(expected_behavior_spec) if expected_behavior_spec else ()
    for start, closing in zip(*steps.segments(), strict=True):
        episode = _episode(steps.take(np.arange(start, closing + 1)), turned)
        episode.resequence_and_append(buffer, None, None, sequence_length)
    _add_other_keys(buffer, spec.actions.continuous)
    return expected_behavior_spec if expected_behavior_spec and turned else StepsView(spec).spec, buffer


def _episode(steps: Steps, turned: tuple[int, ...]) -> AgentBuffer:
    episode = to_buffer(steps, turned)
    for index, column in enumerate(as_script_sees(steps.obs, turned)):
        episode[ObsUtil.get_name_at(index)] = AgentBufferField(column[:-1])
    return episode


def _add_other_keys(buffer: AgentBuffer, continuous: int) -> None:
    buffer["rewards"] = AgentBufferField(buffer["environment_rewards"])
    buffer["continuous_action"] = AgentBufferField(action[:continuous] for action in buffer["actions"])
    buffer["discrete_action"] = AgentBufferField(action[continuous:] for action in buffer["actions"])


def load_demonstration(file_path: str | Path) -> tuple[BehaviorSpec, list[Any], int]:
    """The records as they were written, as `AgentInfoActionPairProto`, and how many there are."""
    pairs: list[Any] = []
    for file in get_demo_files(file_path):
        try:
            container = Container(Path(file))
            if container.is_bare:
                raise ValueError("it is from SDK 0.11 or before, whose files only demo_to_buffer reads")
            brain = _messages.brain_parameters_pb2.BrainParametersProto.FromString(container.brain)
            pairs += map(_messages.agent_info_action_pair_pb2.AgentInfoActionPairProto.FromString, container.records())
        except (ValueError, DecodeError) as error:
            raise RuntimeError(f"The demonstration {file} cannot be loaded: {error}.") from None
    return behavior_spec_from_proto(brain, pairs[-1].agent_info), pairs, len(pairs)


def write_delimited(f: BinaryIO, message: Any) -> None:
    proto.serialize_length_prefixed(message, f)  # type: ignore[arg-type]


def write_demo(
    demo_path: str | Path, meta_data_proto: Any, brain_param_proto: Any, agent_info_protos: Iterable[Any]
) -> None:
    if meta_data_proto.ByteSize() >= INITIAL_POS:
        raise ValueError(f"A demonstration's metadata has room for {INITIAL_POS - 1} bytes. Shorten its name.")
    with written_aside(Path(demo_path)) as draft, open(draft, "wb") as file:
        write_delimited(file, meta_data_proto)
        file.seek(INITIAL_POS)
        for message in (brain_param_proto, *agent_info_protos):
            write_delimited(file, message)
