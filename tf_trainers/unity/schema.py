"""ML-Agents' protobuf messages, built at run time so that no protobuf version is pinned.

One table covers every era. Packed floats and bools are declared as `bytes`, which is the same on the wire and lets
NumPy read them without a Python object per number. A map is declared as the list of entries that it is on the wire.
"""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

CARRY_ON, CLOSING = 200, 400  # Header.status
RESET = 1  # Command.command
CONTINUOUS = 1  # Brain.action_type
EXTERNAL = 2  # Brain.brain_type
GOAL = 1  # Observation.kind

_BRAIN = """1 vector_size int32, 2 stack int32, 3 action_sizes int32[], 4 cameras Resolution[],
    5 action_descriptions string[], 6 action_type int32"""

# Each field is `number name type`, and `[]` marks a repeated one.
_TABLE = {
    "Envelope": "1 header Header, 2 output Output, 3 input Input",
    "Header": "1 status int32",
    # From the game.
    "Output": "1 step Step, 2 hello Hello",
    "Hello": """1 name string, 2 protocol string, 3 log_path string, 5 brains bytes[], 6 parameters Parameters,
        7 package string, 8 capabilities Capabilities""",
    "Step": "1 global_done bool, 2 behaviors BehaviorRecords[], 3 side_channel bytes",
    "BehaviorRecords": "1 name string, 2 records bytes",
    "AgentInfos": "1 records AgentInfo[]",
    "AgentInfo": """1 vector bytes, 2 cameras bytes[], 3 text string, 4 previous_action bytes, 5 previous_text string,
        6 memories bytes, 7 reward float, 8 done bool, 9 interrupted bool, 10 id int32, 11 forbidden bytes,
        12 custom bytes, 13 observations Observation[], 14 group_id int32, 15 group_reward float""",
    "Observation": """1 shape int32[], 2 compression int32, 3 image bytes, 4 floats Floats, 5 mapping int32[],
        6 properties int32[], 7 kind int32, 8 name string""",
    "Floats": "1 data bytes",
    # Fields 7 to 9 changed their meaning twice.
    "Brain4": f"{_BRAIN}, 7 observation_type int32, 8 name string, 9 brain_type int32",
    "Brain5": f"{_BRAIN}, 7 name string, 8 brain_type int32",
    "Brain": f"{_BRAIN}, 7 name string, 8 is_training bool, 9 actions ActionSpec",
    "Resolution": "1 width int32, 2 height int32, 3 gray bool",
    "ActionSpec": "1 continuous int32, 2 branch_count int32, 3 branches int32[], 4 descriptions string[]",
    # To the game.
    "Input": "1 command Command, 2 welcome Welcome",
    "Welcome": "1 seed int32, 2 protocol string, 3 package string, 4 capabilities Capabilities, 5 areas int32",
    "Command": """1 behaviors BehaviorActions[], 2 parameters Parameters, 3 is_training bool, 4 command int32,
        5 side_channel bytes""",
    "BehaviorActions": "1 name string, 2 actions AgentActions",
    "AgentActions": "1 actions AgentAction[]",
    "AgentAction": """1 vector bytes, 2 text string, 3 memories bytes, 4 value float, 5 custom bytes,
        6 continuous bytes, 7 discrete int32[]""",
    # Both ways.
    "Parameters": "1 floats Parameter[], 2 custom bytes",
    "Parameter": "1 name string, 2 value float",
    "Capabilities": """1 base bool, 2 concatenated_png bool, 3 channel_mapping bool, 4 hybrid_actions bool,
        5 analytics bool, 6 variable_length bool, 7 groups bool""",
    # Two faster readings of AgentInfos. In the first, a repeated message is declared as a single one, so that
    # protobuf merges all agents into one record, whose fields are then columns.
    "MergedInfos": "1 merged MergedInfo",
    "MergedInfo": """1 vector bytes[], 2 cameras bytes[], 7 reward float[], 8 done bool[], 9 interrupted bool[],
        10 id int32[], 11 forbidden bytes[], 13 observations MergedObservation, 14 group_id int32[],
        15 group_reward float[]""",
    "MergedObservation": "3 image bytes[], 4 floats MergedFloats",
    "MergedFloats": "1 data bytes[]",
    "BriefInfos": "1 records BriefInfo[]",
    "BriefInfo": """7 reward float, 8 done bool, 9 interrupted bool, 10 id int32, 11 forbidden bytes,
        14 group_id int32, 15 group_reward float""",
}


def describe_messages(table: dict[str, str]) -> descriptor_pb2.FileDescriptorProto:
    """What protoc would make of a table such as the one above."""
    file = descriptor_pb2.FileDescriptorProto(name="unity.proto", syntax="proto3")
    for name, fields in table.items():
        message = file.message_type.add(name=name)
        for number, field, declared in map(str.split, fields.split(",")):
            kind = declared.removesuffix("[]")
            typed: Any = {"type_name": f".{kind}"} if kind in table else {"type": f"TYPE_{kind.upper()}"}
            label = "LABEL_OPTIONAL" if kind == declared else "LABEL_REPEATED"
            message.field.add(name=field, number=int(number), label=label, **typed)
    return file


def build_messages(table: dict[str, str], file: descriptor_pb2.FileDescriptorProto | None = None) -> dict[str, Any]:
    """A message class for each row, in a descriptor pool of their own. `file` is the table's description, amended."""
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file or describe_messages(table))
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in table}


MESSAGES = build_messages(_TABLE)
Envelope = MESSAGES["Envelope"]
AgentInfos = MESSAGES["AgentInfos"]


def varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 127:
        encoded.append(number & 127 | 128)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def delimited(number: int, payload: bytes) -> bytes:
    """A length-delimited field, for field numbers up to 15."""
    size = len(payload)
    if size < 128:
        return b"%c%c%b" % (number << 3 | 2, size, payload)
    return b"%c%b%b" % (number << 3 | 2, varint(size), payload)
