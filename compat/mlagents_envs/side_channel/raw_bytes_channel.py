from uuid import UUID

from mlagents_envs.side_channel.side_channel import IncomingMessage, SideChannel, SideChannelType


class RawBytesChannel(SideChannel):
    def __init__(self, channel_id: UUID | int = 0) -> None:
        super().__init__(
            SideChannelType.RawBytesChannelStart + channel_id if isinstance(channel_id, int) else channel_id
        )
        self._received: list[bytearray] = []

    def on_message_received(self, msg: IncomingMessage) -> None:
        self._received.append(msg.get_raw_bytes())

    def get_and_clear_received_messages(self) -> list[bytearray]:
        received, self._received = self._received, []
        return received

    def send_raw_data(self, data: bytes) -> None:
        self.queue_message_to_send(data)
