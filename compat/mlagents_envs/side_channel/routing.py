"""Gets what the built-in channels send into a game of any protocol, by whichever route that game has."""

from collections.abc import Iterable
from uuid import UUID

from mlagents_envs.logging_util import get_logger
from mlagents_envs.side_channel.engine_configuration_channel import EngineConfig, read_engine_message
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.incoming_message import IncomingMessage
from tf_trainers.settings import (
    ConstantSettings,
    EngineSettings,
    GaussianSettings,
    MultiRangeUniformSettings,
    Sampler,
    UniformSettings,
)
from tf_trainers.unity.side_channels import ENGINE, FLOAT_PROPERTIES, PARAMETERS, Frame, constant_frame, pack_frames
from tf_trainers.unity.single import SingleGame

logger = get_logger(__name__)


class Router:
    def __init__(self, game: SingleGame) -> None:
        self._game = game
        self._engine = EngineConfig.default_config()._asdict()  # Old games take all settings in one message.
        self._unreachable: set[UUID | int] = set()

    def send(self, frames: Iterable[Frame]) -> None:
        game, era = self._game, self._game.era
        engine_changed = False
        for frame in frames:
            channel, message = frame.channel, IncomingMessage(frame.payload)
            if channel == ENGINE and not era.has_parameter_channel:
                self._engine |= read_engine_message(frame.payload)
                engine_changed = True
            elif channel == PARAMETERS and not era.has_samplers:
                game.set_parameters({message.read_string(): _read_sampler(message)})
            elif channel == FLOAT_PROPERTIES and not era.has_side_channels:
                game.set_parameters({message.read_string(): ConstantSettings(value=message.read_float32())})
            elif channel == FLOAT_PROPERTIES and era.has_parameter_channel:  # It once carried the parameters.
                game.frames += [frame, constant_frame(message.read_string(), message.read_float32(), era)]
            elif pack_frames([frame], era):
                game.frames.append(frame)
            elif channel not in self._unreachable:
                self._unreachable.add(channel)
                protocol = game.conversation.info.protocol
                logger.warning("Side channel %s cannot reach a game of protocol %s.", channel, protocol)
        if engine_changed:
            game.set_engine(EngineSettings(**self._engine))


def _read_sampler(message: IncomingMessage) -> Sampler:
    number = message.read_float32
    if message.read_int32() == EnvironmentParametersChannel.EnvironmentDataTypes.FLOAT:
        return ConstantSettings(value=number())
    seed, kind = message.read_int32(), message.read_int32()
    if kind == EnvironmentParametersChannel.SamplerTypes.UNIFORM:
        return UniformSettings(seed=seed, min_value=number(), max_value=number())
    if kind == EnvironmentParametersChannel.SamplerTypes.GAUSSIAN:
        return GaussianSettings(seed=seed, mean=number(), st_dev=number())
    bounds = message.read_float32_list()
    return MultiRangeUniformSettings(seed=seed, intervals=[bounds[at : at + 2] for at in range(0, len(bounds), 2)])
