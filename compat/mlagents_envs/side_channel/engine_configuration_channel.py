import struct
from enum import IntEnum
from typing import NamedTuple
from uuid import UUID

from mlagents_envs.exception import UnityCommunicationException, UnitySideChannelException
from mlagents_envs.side_channel.side_channel import IncomingMessage, SideChannel


class EngineConfig(NamedTuple):
    """None leaves a setting as it is."""

    width: int | None
    height: int | None
    quality_level: int | None
    time_scale: float | None
    target_frame_rate: int | None
    capture_frame_rate: int | None = None

    @staticmethod
    def default_config() -> EngineConfig:
        return EngineConfig(80, 80, 1, 20.0, -1, 60)


# Each message is its index here, then these settings.
_MESSAGES = [
    ("<iii", ["width", "height"]),
    ("<ii", ["quality_level"]),
    ("<if", ["time_scale"]),
    ("<ii", ["target_frame_rate"]),
    ("<ii", ["capture_frame_rate"]),
]


class EngineConfigurationChannel(SideChannel):
    class ConfigurationType(IntEnum):
        SCREEN_RESOLUTION = 0
        QUALITY_LEVEL = 1
        TIME_SCALE = 2
        TARGET_FRAME_RATE = 3
        CAPTURE_FRAME_RATE = 4

    def __init__(self) -> None:
        super().__init__(UUID("e951342c-4f7e-11ea-b238-784f4387d1f7"))

    def on_message_received(self, msg: IncomingMessage) -> None:
        raise UnityCommunicationException("The game sent a message on the engine's channel, which only leads to it.")

    def set_configuration_parameters(
        self,
        width: int | None = None,
        height: int | None = None,
        quality_level: int | None = None,
        time_scale: float | None = None,
        target_frame_rate: int | None = None,
        capture_frame_rate: int | None = None,
    ) -> None:
        self.set_configuration(
            EngineConfig(width, height, quality_level, time_scale, target_frame_rate, capture_frame_rate)
        )

    def set_configuration(self, config: EngineConfig) -> None:
        if (config.width is None) != (config.height is None):
            raise UnitySideChannelException("Set the window's width and height together.")
        for kind, (layout, names) in enumerate(_MESSAGES):
            values = [getattr(config, name) for name in names]
            if None not in values:
                self.queue_message_to_send(struct.pack(layout, kind, *values))


def read_engine_message(payload: bytes) -> dict[str, float]:
    """The settings in one of this channel's messages."""
    layout, names = _MESSAGES[IncomingMessage(payload).read_int32()]
    return dict(zip(names, struct.unpack(layout, payload)[1:], strict=True))
