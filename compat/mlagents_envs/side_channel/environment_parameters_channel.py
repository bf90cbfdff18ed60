from collections.abc import Sequence
from enum import IntEnum
from uuid import UUID

from mlagents_envs.exception import UnityCommunicationException
from mlagents_envs.side_channel.side_channel import IncomingMessage, OutgoingMessage, SideChannel


class EnvironmentParametersChannel(SideChannel):
    class EnvironmentDataTypes(IntEnum):
        FLOAT = 0
        SAMPLER = 1

    class SamplerTypes(IntEnum):
        UNIFORM = 0
        GAUSSIAN = 1
        MULTIRANGEUNIFORM = 2

    def __init__(self) -> None:
        super().__init__(UUID("534c891e-810f-11ea-a9d0-822485860400"))

    def on_message_received(self, msg: IncomingMessage) -> None:
        raise UnityCommunicationException("The game sent a message on the parameters' channel, which only leads to it.")

    def set_float_parameter(self, key: str, value: float) -> None:
        self._send(key, [self.EnvironmentDataTypes.FLOAT], [value])

    def set_uniform_sampler_parameters(self, key: str, min_value: float, max_value: float, seed: int) -> None:
        self._send(key, [self.EnvironmentDataTypes.SAMPLER, seed, self.SamplerTypes.UNIFORM], [min_value, max_value])

    def set_gaussian_sampler_parameters(self, key: str, mean: float, st_dev: float, seed: int) -> None:
        self._send(key, [self.EnvironmentDataTypes.SAMPLER, seed, self.SamplerTypes.GAUSSIAN], [mean, st_dev])

    def set_multirangeuniform_sampler_parameters(
        self, key: str, intervals: Sequence[Sequence[float]], seed: int
    ) -> None:
        bounds = [bound for interval in intervals for bound in interval]
        head = [self.EnvironmentDataTypes.SAMPLER, seed, self.SamplerTypes.MULTIRANGEUNIFORM, len(bounds)]
        self._send(key, head, bounds)

    def _send(self, key: str, integers: Sequence[int], floats: Sequence[float]) -> None:
        message = OutgoingMessage()
        message.write_string(key)
        for integer in integers:
            message.write_int32(integer)
        for number in floats:
            message.write_float32(number)
        self.queue_message_to_send(message)
