"""What one game's messages mean, and the bytes that answer them. Nothing here waits or touches a socket."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from tf_trainers.errors import GameError
from tf_trainers.games import Actions, Report
from tf_trainers.specs import BehaviorId, GameInfo
from tf_trainers.unity import limits, schema
from tf_trainers.unity.behavior import Behavior
from tf_trainers.unity.brains import Brain, read_brain
from tf_trainers.unity.episodes import Split
from tf_trainers.unity.eras import Era
from tf_trainers.unity.records import RecordReader, SentRecords
from tf_trainers.unity.schema import Envelope, delimited
from tf_trainers.unity.side_channels import Frame, pack_frames, unpack_frames

FAREWELL = Envelope(header={"status": schema.CLOSING}).SerializeToString()
_CARRY_ON = Envelope(header={"status": schema.CARRY_ON}).SerializeToString()
_Command = schema.MESSAGES["Command"]
_IS_TRAINING = _Command(is_training=True).SerializeToString()

# Package 1.0.8 refuses a trainer that claims 0.26 or later, and warns above 0.20. No other package minds.
_CLAIMED_VERSION = "0.20.0"
_CAPABILITIES = "base", "concatenated_png", "channel_mapping", "hybrid_actions", "variable_length", "groups"


class Step(NamedTuple):
    """One message from a game."""

    reports: dict[BehaviorId, Report]
    frames: list[Frame]
    batches: dict[str, SentRecords]  # The trainable behaviors' records as sent, by their names on the wire.
    sent: Any  # The `Step` message itself, for `global_done`, untrained brains, text and memories.


def read_hello(message: bytes) -> Any | None:
    """The `Hello` in a game's first message, or None for any other bytes."""
    try:
        envelope = Envelope.FromString(message)
    except DecodeError:
        return None
    hello = envelope.output.hello
    return hello if envelope.header.status == schema.CARRY_ON and hello.protocol else None


class Conversation:
    def __init__(self, hello: Any, float_order: str = "auto") -> None:
        self.era = Era.parse(hello.protocol, hello.package)
        self.info = GameInfo(hello.protocol, self.era.package)
        self.hello = hello
        self.reset_parameters = {parameter.name: parameter.value for parameter in hello.parameters.floats}
        self.brains: dict[str, Brain] = {}  # All that were announced, by their names on the wire.
        self.behaviors: dict[str, Behavior] = {}  # The trainable ones that have sent a record.
        self.finite_only = True  # Whether NaN or infinity from a behavior not yet met is an error.
        self._float_order = float_order
        self._unanswered: list[tuple[Behavior, Split]] = []
        self._mode = b""
        self._announce(hello.brains)

    def welcome(self, seed: int, areas: int) -> bytes:
        """The reply to the hello. One form suits every era, since old games skip the fields they do not know."""
        welcome = {
            "seed": (seed + 2**31) % 2**32 - 2**31,
            "protocol": ".".join(map(str, self.era.protocol)),
            "package": _CLAIMED_VERSION,
            "capabilities": dict.fromkeys(_CAPABILITIES, True),
            "areas": max(areas, 1),
        }
        return _CARRY_ON + Envelope(input={"welcome": welcome}).SerializeToString()

    def read(self, message: bytes) -> Step | None:
        """Decodes any message after the hello. None means that the game is closing."""
        try:
            envelope = Envelope.FromString(message)
            if envelope.header.status != schema.CARRY_ON:
                return None
            output = envelope.output
            if output.HasField("hello"):
                self._announce(output.hello.brains)
            return self._read_step(output.step)
        except DecodeError as error:
            raise self._damaged() from error

    def step(self, actions: Mapping[BehaviorId, Actions], frames: Sequence[Frame] = ()) -> bytes:
        """The reply that gives the last message's decisions their actions."""
        command = self._mode
        for behavior, split in self._unanswered:
            command += behavior.answer(split, actions.get(behavior.id))
        return self.reply(command, frames)

    def reset(self, parameters: Mapping[str, float], frames: Sequence[Frame] = (), fast: bool = True) -> bytes:
        """The reply that restarts every agent. Only games without side channels read `parameters` and `fast`."""
        self.forget_episodes()
        command = _Command(command=schema.RESET)
        if not self.era.has_side_channels:
            self._mode = _IS_TRAINING if fast else b""
            command.parameters.SetInParent()  # API-11 and API-12 throw without it, even if it is empty.
            for name, value in parameters.items():
                command.parameters.floats.add(name=name, value=value)
        return self.reply(self._mode + command.SerializeToString(), frames)

    def forget_episodes(self) -> None:
        for behavior in self.behaviors.values():
            behavior.episodes.forget()

    def reply(self, command: bytes, frames: Sequence[Frame] = ()) -> bytes:
        """Wraps a serialized `Command`. It is sent even when empty, or the oldest games quit."""
        if frames:
            command += delimited(5, pack_frames(frames, self.era))
        reply = _CARRY_ON + delimited(3, delimited(1, command))
        if len(reply) > limits.REPLY_BYTES:
            raise GameError(
                f"A reply of {len(reply):,} bytes is more than the {limits.REPLY_BYTES:,} that a Unity game accepts. "
                "Put fewer agents in the scene, and run more games with --num-envs."
            )
        return reply

    def _read_step(self, sent: Any) -> Step:
        reports, batches, self._unanswered = {}, {}, []
        for entry in sent.behaviors:
            name, payload = entry.name, entry.records
            if not payload or not (behavior := self.behaviors.get(name) or self._meet(name, payload)):
                continue
            batches[name] = batch = behavior.reader.read(payload)
            split = behavior.episodes.split(batch)
            if split.slot_count:
                self._unanswered.append((behavior, split))
            if split.decisions or split.endings:
                reports[behavior.id] = behavior.report(split)
        side_channel = sent.side_channel
        return Step(reports, unpack_frames(side_channel, self.era) if side_channel else [], batches, sent)

    def _announce(self, brains: Sequence[bytes]) -> None:
        for data in brains:
            try:
                brain = read_brain(data, self.era)
            except DecodeError as error:
                raise self._damaged() from error
            self.brains.setdefault(brain.name, brain)
            if len(self.brains) > limits.BEHAVIORS:
                raise GameError(
                    f"The game has more than {limits.BEHAVIORS} behaviors and teams, which is the limit. "
                    "Give agents that learn the same thing the same Behavior Name."
                )

    def _meet(self, name: str, payload: bytes) -> Behavior | None:
        brain = self.brains.get(name)
        if brain is None:
            raise GameError(f"The game sent records for behavior {name!r}, which it never announced.")
        if not brain.trainable:
            return None
        reader = RecordReader(brain, payload, self.era, self._float_order, self.finite_only)
        self.behaviors[name] = Behavior(brain, reader, self.era)
        return self.behaviors[name]

    def _damaged(self) -> GameError:
        return GameError(
            f"The game sent a message that is not of protocol {self.info.protocol}, which it claims to speak. "
            "Build it with a released ML-Agents package."
        )
