"""All that the weights do not say about a policy's networks. A checkpoint stores it."""

from enum import StrEnum

import attrs

from tf_trainers.errors import GameError
from tf_trainers.graph.body import BodyPlan
from tf_trainers.settings import EncoderType, NetworkSettings
from tf_trainers.specs import BehaviorSpec, SensorKind


class Squash(StrEnum):
    """How a Gaussian draw becomes an action between -1 and 1."""

    CLIP = "clip"
    TANH = "tanh"


@attrs.frozen
class Architecture:
    spec: BehaviorSpec
    actor: BodyPlan
    critic: BodyPlan | None  # None where the value heads read the actor's body.
    squash: Squash = Squash.CLIP
    std_from_layer: bool = False  # Otherwise the spread is the same for every observation.
    probability_floor: float = 0.0  # Added to each choice's probability before masking, as the original did.
    branch_bias: bool = False  # The PyTorch trainer's branches have one.
    clips_log_std: bool = True  # To -20..2. The PyTorch trainer's PPO did not.
    q_shares_encoders: bool = True  # Whether SAC's Q networks read what V's cameras make, as in TensorFlow runs.
    imported: bool = False  # These are the original's networks, which no config can change.
    # The reward signals' bodies that came from a PyTorch run, by their key. Any other is built as the config says.
    signals: dict[str, BodyPlan] = attrs.field(factory=dict, hash=False)

    @classmethod
    def from_settings(cls, settings: NetworkSettings, spec: BehaviorSpec) -> Architecture:
        if not any(all(sensor.shape) for sensor in spec.sensors):
            raise GameError("The behavior has no observations. Give its agents a sensor or a vector observation.")
        if not (spec.actions.continuous or spec.actions.branches):
            raise GameError("The behavior has no actions. Set them in its Behavior Parameters.")
        body = BodyPlan.from_settings(settings, spec)
        return cls(spec, actor=body, critic=body)

    @property
    def has_convolutions(self) -> bool:
        has_images = any(sensor.kind == SensorKind.IMAGE for sensor in self.spec.sensors)
        return has_images and self.actor.image_encoder != EncoderType.FULLY_CONNECTED
