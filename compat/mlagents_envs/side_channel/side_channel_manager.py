"""Hands frames to their channels, and collects those that the channels have queued."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from mlagents_envs.exception import UnityEnvironmentException
from mlagents_envs.logging_util import get_logger
from mlagents_envs.side_channel.side_channel import IncomingMessage, SideChannel
from tf_trainers.errors import GameError
from tf_trainers.unity.eras import Era
from tf_trainers.unity.side_channels import STATS, Frame, pack_frames, unpack_frames

logger = get_logger(__name__)

_CURRENT = Era.parse("1.5.0")


class SideChannelManager:
    def __init__(self, side_channels: Iterable[SideChannel] | None = None) -> None:
        self._side_channels_dict: dict[UUID | int, SideChannel] = {}
        self._unheard: set[UUID | int] = {STATS}  # Games send statistics whether or not anyone listens.
        for channel in side_channels or ():
            if channel.channel_id in self._side_channels_dict:
                raise UnityEnvironmentException(f"Two side channels have the id {channel.channel_id}.")
            self._side_channels_dict[channel.channel_id] = channel

    def collect(self) -> list[Frame]:
        frames = []
        for key, channel in self._side_channels_dict.items():
            if channel.message_queue:
                frames += [Frame(key, bytes(message)) for message in channel.message_queue]
                channel.message_queue = []
        return frames

    def deliver(self, frames: Iterable[Frame]) -> None:
        for key, payload in frames:
            channel: Any = self._side_channels_dict.get(key)
            if channel is not None:
                takes_bytes = isinstance(key, int) and hasattr(channel, "channel_type")
                channel.on_message_received(payload if takes_bytes else IncomingMessage(payload))
            elif key not in self._unheard:
                self._unheard.add(key)
                logger.warning("The game sends messages on side channel %s, which is not in side_channels.", key)

    def generate_side_channel_messages(self) -> bytearray:
        return bytearray(pack_frames(self.collect(), _CURRENT))

    def process_side_channel_message(self, data: bytes) -> None:
        try:
            self.deliver(unpack_frames(bytes(data), _CURRENT))
        except GameError as error:
            raise UnityEnvironmentException(str(error)) from None
