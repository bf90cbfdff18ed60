import importlib
import pickle
import subprocess
import sys
import uuid

import numpy as np
import pytest
from mlagents_envs.communicator_objects.agent_info_pb2 import AgentInfoProto
from mlagents_envs.communicator_objects.brain_parameters_pb2 import BrainParametersProto
from mlagents_envs.communicator_objects.observation_pb2 import ObservationProto
from mlagents_envs.communicator_objects.space_type_pb2 import continuous
from mlagents_envs.communicator_objects.unity_rl_output_pb2 import UnityRLOutputProto

from mlagents_envs import logging_util, timers
from mlagents_envs.base_env import ActionSpec, ActionType, BehaviorSpec, ObservationSpec, TerminalStep, TerminalSteps
from mlagents_envs.exception import UnityEnvironmentException
from mlagents_envs.rpc_utils import behavior_spec_from_proto, steps_from_proto
from mlagents_envs.side_channel import IncomingMessage, OutgoingMessage, SideChannel
from mlagents_envs.side_channel.raw_bytes_channel import RawBytesChannel
from mlagents_envs.side_channel.side_channel_manager import SideChannelManager


def test_importing_loads_neither_tensorflow_nor_the_wire():
    code = (
        "import sys, unityagents, mlagents_envs.environment, mlagents_envs.side_channel.engine_configuration_channel;"
        "from mlagents_envs import UnityEnvironment, BrainInfo;"
        "print({'tensorflow', 'grpc', 'google.protobuf'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_form_of_behavior_spec_is_the_same_spec():
    forms = [
        BehaviorSpec([(4,)], ActionType.DISCRETE, (2, 3)),
        BehaviorSpec(observation_shapes=[(4,)], action_type=ActionType.DISCRETE, action_shape=[2, 3]),
        BehaviorSpec(observation_shapes=[(4,)], action_spec=ActionSpec.create_discrete((2, 3))),
        BehaviorSpec([ObservationSpec((4,), (0,))], ActionSpec(0, (2, 3))),
    ]
    for spec in forms:
        assert pickle.loads(pickle.dumps(spec)) == forms[0]
        assert (spec.action_size, spec.action_shape, spec.observation_shapes) == (2, (2, 3), [(4,)])
    assert forms[0].create_random_action(200).max(0).tolist() == [1, 2]
    assert ActionSpec.create_hybrid(2, (3,)).empty_action(5).discrete.shape == (5, 1)


def test_an_old_name_works_and_warns_once_with_its_replacement():
    with pytest.warns(DeprecationWarning, match="interrupted") as caught:
        steps = TerminalSteps([], np.zeros(1), max_step=np.array([True]), agent_id=np.array([7]))
        assert steps[7].max_step and TerminalStep([], 0, max_step=True, agent_id=1).interrupted
    assert [warning.filename for warning in caught] == [__file__] * 3
    sys.modules.pop("mlagents.envs.timers", None)
    with pytest.warns(DeprecationWarning, match="mlagents_envs.timers"):
        assert importlib.import_module("mlagents.envs.timers") is timers
    with pytest.raises(ImportError, match="environment_parameters"):
        importlib.import_module("mlagents.envs.sampler_class")


def test_messages_match_bytes_worked_by_hand():
    message = OutgoingMessage()
    message.write_bool(True)
    message.write_string("ab")
    message.write_float32_list([1.0])
    assert message.buffer.hex() == "01" + "020000006162" + "010000000000803f"
    read = IncomingMessage(message.buffer)
    assert (read.read_bool(), read.read_string(), read.read_float32_list(), read.read_int32(9)) == (True, "ab", [1], 9)


def test_channels_of_both_generations_get_their_own_messages():
    class Numbered(SideChannel):
        channel_type = 2001

        def on_message_received(self, data):
            self.heard = data

    raw, numbered = RawBytesChannel(uuid.uuid4()), Numbered()
    manager = SideChannelManager([raw, numbered])
    raw.send_raw_data(b"new")
    numbered.queue_message_to_send(b"old")
    manager.deliver(manager.collect())
    assert (raw.get_and_clear_received_messages(), numbered.heard, manager.collect()) == ([b"new"], b"old", [])
    with pytest.raises(UnityEnvironmentException, match="Two side channels"):
        SideChannelManager([raw, raw])


def test_protos_take_both_spellings_and_become_steps():
    brain = BrainParametersProto(vector_action_size=[3])
    brain.vector_action_space_type = continuous
    assert brain.SerializeToString().hex() == "1a01033001"
    assert brain.vector_action_size == brain.vector_action_size_deprecated == [3]
    seen = ObservationProto(shape=[2], float_data=ObservationProto.FloatData(data=[1, 2]))
    assert seen.WhichOneof("observation_data") == "float_data"
    output = UnityRLOutputProto()
    output.agentInfos["B"].value.extend(AgentInfoProto(id=n, done=n == 1, observations=[seen]) for n in range(3))
    infos = pickle.loads(pickle.dumps(output)).agentInfos["B"].value
    spec = behavior_spec_from_proto(brain, infos[0])
    decisions, endings = steps_from_proto(infos, spec)
    assert (spec.action_spec, list(decisions), endings.obs[0].tolist()) == (ActionSpec(3, ()), [0, 2], [[1, 2]])


def test_timers_nest_and_gauges_keep_their_range():
    timers.reset_timers()
    with timers.hierarchical_timer("outer"):
        for value in 3, 1, float("nan"), 2:
            timers.timed(timers.set_gauge)("level", value)
    tree = timers.get_timer_tree()
    assert tree["children"]["outer"]["children"]["set_gauge"]["count"] == 4
    assert tree["gauges"] == {"level": {"value": 2, "min": 1, "max": 3, "count": 3}}


def test_a_line_is_printed_once(capsys, monkeypatch):
    outer, inner = logging_util.get_logger("script"), logging_util.get_logger("script.part")
    monkeypatch.setattr(outer, "propagate", False)
    logging_util.get_logger("script.part").warning("careful")
    inner.info("not shown")
    assert capsys.readouterr().out == "[WARNING] careful\n"
