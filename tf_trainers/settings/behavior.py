"""How one behavior is trained. Classes and fields are named as in the YAML and in the original trainer."""

from enum import StrEnum
from typing import Any, ClassVar

from attrs import Factory, define, field

from tf_trainers.errors import ConfigError
from tf_trainers.settings.fields import FRACTION, NOT_NEGATIVE, POSITIVE
from tf_trainers.settings.plain import Exportable

SIGNAL_WIDTH = 64


class TrainerType(StrEnum):
    PPO = "ppo"
    SAC = "sac"
    POCA = "poca"

    def to_settings(self) -> type[PPOSettings | SACSettings]:
        return SACSettings if self is TrainerType.SAC else PPOSettings


class RewardSignalType(StrEnum):
    EXTRINSIC = "extrinsic"
    GAIL = "gail"
    CURIOSITY = "curiosity"
    RND = "rnd"

    def to_settings(self) -> type[RewardSignalSettings]:
        intrinsic = {"gail": GAILSettings, "curiosity": CuriositySettings, "rnd": RNDSettings}
        return intrinsic.get(self.value, RewardSignalSettings)


class EncoderType(StrEnum):
    SIMPLE = "simple"
    NATURE_CNN = "nature_cnn"
    RESNET = "resnet"
    MATCH3 = "match3"
    FULLY_CONNECTED = "fully_connected"


class ScheduleType(StrEnum):
    CONSTANT = "constant"
    LINEAR = "linear"


class ConditioningType(StrEnum):
    HYPER = "hyper"
    NONE = "none"


@define
class MemorySettings:
    sequence_length: int = field(default=64, validator=POSITIVE)
    memory_size: int = field(default=128, validator=POSITIVE)  # The policy's hidden and cell states together.

    def __attrs_post_init__(self) -> None:
        if self.memory_size % 2:
            raise ConfigError(f"memory_size is {self.memory_size}, but must be even.")


@define
class NetworkSettings:
    normalize: bool = False
    hidden_units: int = field(default=128, validator=POSITIVE)
    num_layers: int = field(default=2, validator=NOT_NEGATIVE)
    vis_encode_type: EncoderType = EncoderType.SIMPLE
    memory: MemorySettings | None = None
    goal_conditioning_type: ConditioningType = ConditioningType.HYPER
    deterministic: bool = False

    MemorySettings: ClassVar[type] = MemorySettings  # Where scripts look for it.


@define
class HyperparamSettings:
    batch_size: int = field(default=1024, validator=POSITIVE)
    buffer_size: int = field(default=10240, validator=POSITIVE)
    learning_rate: float = field(default=3e-4, validator=NOT_NEGATIVE)
    learning_rate_schedule: ScheduleType = ScheduleType.LINEAR


def _same_as(name: str) -> Any:
    return Factory(lambda self: getattr(self, name), takes_self=True)


@define
class PPOSettings(HyperparamSettings):
    """Of POCA too."""

    beta: float = 5e-3
    epsilon: float = field(default=0.2, validator=NOT_NEGATIVE)
    lambd: float = field(default=0.95, validator=FRACTION)
    num_epoch: int = field(default=3, validator=NOT_NEGATIVE)
    shared_critic: bool = False
    beta_schedule: ScheduleType = field(default=_same_as("learning_rate_schedule"))
    epsilon_schedule: ScheduleType = field(default=_same_as("learning_rate_schedule"))


@define
class SACSettings(HyperparamSettings):
    batch_size: int = field(default=128, validator=POSITIVE)
    buffer_size: int = field(default=50000, validator=POSITIVE)
    learning_rate: float = field(default=3e-4, validator=NOT_NEGATIVE)
    learning_rate_schedule: ScheduleType = ScheduleType.CONSTANT
    buffer_init_steps: int = field(default=0, validator=NOT_NEGATIVE)
    tau: float = field(default=0.005, validator=FRACTION)
    steps_per_update: float = field(default=1.0, validator=POSITIVE)
    save_replay_buffer: bool = False
    init_entcoef: float = field(default=1.0, validator=POSITIVE)
    reward_signal_steps_per_update: float = field(default=_same_as("steps_per_update"), validator=POSITIVE)


@define
class RewardSignalSettings:
    gamma: float = field(default=0.99, validator=FRACTION)
    strength: float = 1.0
    network_settings: NetworkSettings = field(factory=lambda: NetworkSettings(hidden_units=SIGNAL_WIDTH), kw_only=True)


def _resize_network(signal: RewardSignalSettings, _field: object, width: int) -> int:
    signal.network_settings.hidden_units = width
    return width


@define
class IntrinsicSettings(RewardSignalSettings):
    """A reward that a network of its own computes. Trainers read its width from `network_settings`."""

    encoding_size: int = field(default=SIGNAL_WIDTH, validator=POSITIVE, on_setattr=_resize_network)
    learning_rate: float = field(default=3e-4, validator=NOT_NEGATIVE)
    network_settings: NetworkSettings = field(
        default=Factory(lambda self: NetworkSettings(hidden_units=self.encoding_size), takes_self=True), kw_only=True
    )


@define
class CuriositySettings(IntrinsicSettings):
    pass


@define
class RNDSettings(IntrinsicSettings):
    learning_rate: float = field(default=1e-4, validator=NOT_NEGATIVE)


@define
class GAILSettings(IntrinsicSettings):
    use_actions: bool = False
    use_vail: bool = False
    demo_path: str = field(kw_only=True)


@define
class BehavioralCloningSettings:
    demo_path: str
    steps: int = field(default=0, validator=NOT_NEGATIVE)  # Over which cloning fades out; 0 never fades.
    strength: float = field(default=1.0, validator=NOT_NEGATIVE)
    samples_per_update: int = field(default=0, validator=NOT_NEGATIVE)  # 0 is the whole demonstration.
    num_epoch: int | None = field(default=None, validator=NOT_NEGATIVE)  # None is 3, whatever the trainer's.
    batch_size: int | None = field(default=None, validator=NOT_NEGATIVE)  # None is the trainer's.


@define
class SelfPlaySettings:
    save_steps: int = field(default=20000, validator=POSITIVE)
    team_change: int = field(default=Factory(lambda self: 5 * self.save_steps, takes_self=True), validator=POSITIVE)
    swap_steps: int = field(default=2000, validator=POSITIVE)
    window: int = field(default=10, validator=POSITIVE)
    play_against_latest_model_ratio: float = field(default=0.5, validator=FRACTION)
    initial_elo: float = 1200.0


@define
class TrainerSettings(Exportable):
    """Every count of steps is in agent steps."""

    trainer_type: TrainerType = field(default=TrainerType.PPO, converter=TrainerType)
    hyperparameters: PPOSettings | SACSettings = field(
        default=Factory(lambda self: self.trainer_type.to_settings()(), takes_self=True)
    )
    network_settings: NetworkSettings = field(factory=NetworkSettings)
    reward_signals: dict[RewardSignalType, RewardSignalSettings] = field(
        factory=lambda: {RewardSignalType.EXTRINSIC: RewardSignalSettings()}
    )
    init_path: str | None = None
    keep_checkpoints: int = 5  # 0 or less keeps all.
    checkpoint_interval: int = field(default=500000, validator=POSITIVE)
    even_checkpoints: bool = False
    max_steps: int = field(default=500000, validator=NOT_NEGATIVE)
    time_horizon: int = field(default=64, validator=POSITIVE)
    summary_freq: int = field(default=50000, validator=POSITIVE)
    threaded: bool = False
    self_play: SelfPlaySettings | None = None
    behavioral_cloning: BehavioralCloningSettings | None = None
    framework: str = field(default="tensorflow", eq=False, repr=False)  # Scripts set it. It has no effect.

    def __attrs_post_init__(self) -> None:
        memory, batch_size = self.network_settings.memory, self.hyperparameters.batch_size
        if memory and memory.sequence_length > batch_size:
            raise ConfigError(
                f"sequence_length ({memory.sequence_length}) is more than batch_size ({batch_size}). "
                "A batch holds whole sequences, so raise batch_size or lower sequence_length."
            )
        if self.even_checkpoints:
            if self.keep_checkpoints < 1:
                raise ConfigError("even_checkpoints needs a keep_checkpoints of at least 1.")
            self.checkpoint_interval = max(1, self.max_steps // self.keep_checkpoints)
