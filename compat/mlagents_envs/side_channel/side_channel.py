from abc import ABC, abstractmethod
from enum import IntEnum
from uuid import UUID

from mlagents_envs.side_channel.incoming_message import IncomingMessage
from mlagents_envs.side_channel.outgoing_message import OutgoingMessage

__all__ = ["IncomingMessage", "OutgoingMessage", "SideChannel", "SideChannelType"]


class SideChannelType(IntEnum):
    """The channel numbers of releases 0.13 and 0.14."""

    FloatProperties = 1
    EngineSettings = 2
    RawBytesChannelStart = 1000
    UserSideChannelStart = 2000


class SideChannel(ABC):
    """A subclass from 0.13 or 0.14 has an integer `channel_type` in place of an id, and sends and receives bytes."""

    def __init__(self, channel_id: UUID | int | None = None) -> None:
        self._channel_id = channel_id
        self.message_queue: list[bytearray] = []

    @property
    def channel_id(self) -> UUID | int:
        return self.channel_type if self._channel_id is None else self._channel_id  # type: ignore[attr-defined]

    def queue_message_to_send(self, msg: OutgoingMessage | bytes) -> None:
        self.message_queue.append(bytearray(msg.buffer if isinstance(msg, OutgoingMessage) else msg))

    @abstractmethod
    def on_message_received(self, msg: IncomingMessage) -> None:
        """Called during `step()` or `reset()`, for each message that the game sent on this channel."""
