from uuid import UUID

from mlagents_envs.side_channel.side_channel import IncomingMessage, OutgoingMessage, SideChannel


class FloatPropertiesChannel(SideChannel):
    """Named numbers that both sides can set. With the default id, they are also the game's environment parameters."""

    def __init__(self, channel_id: UUID | None = None) -> None:
        super().__init__(channel_id or UUID("60ccf7d0-4f7e-11ea-b238-784f4387d1f7"))
        self._properties: dict[str, float] = {}

    def on_message_received(self, msg: IncomingMessage) -> None:
        key = msg.read_string()
        self._properties[key] = msg.read_float32()

    def set_property(self, key: str, value: float) -> None:
        message = OutgoingMessage()
        message.write_string(key)
        message.write_float32(value)
        self.queue_message_to_send(message)
        self._properties[key] = value

    def get_property(self, key: str) -> float | None:
        return self._properties.get(key)

    def list_properties(self) -> list[str]:
        return list(self._properties)

    def get_property_dict_copy(self) -> dict[str, float]:
        return self._properties.copy()

    get_property_dict = get_property_dict_copy
