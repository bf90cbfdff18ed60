"""What a game announces about a behavior, which the oldest SDKs call a brain."""

from dataclasses import dataclass

from tf_trainers.errors import GameError
from tf_trainers.specs import ActionSpec
from tf_trainers.unity import limits, schema
from tf_trainers.unity.eras import Era


@dataclass(frozen=True)
class Brain:
    name: str  # As on the wire, with any team suffix.
    actions: ActionSpec
    action_descriptions: tuple[str, ...] = ()
    trainable: bool = True
    # Later eras leave these out, and describe their sensors in each record.
    vector_size: int = 0
    stack: int = 0
    vector_is_states: bool = False  # Each stack slot holds the index of one of `vector_size` states.
    cameras: tuple[tuple[int, int, int], ...] = ()  # (height, width, channels)


def read_brain(data: bytes, era: Era) -> Brain:
    """Decodes a BrainParameters message."""
    sent = schema.MESSAGES[era.brain_message].FromString(data)
    typed = getattr(sent, "actions", None)
    if typed and (typed.continuous or typed.branches):
        actions, descriptions = ActionSpec(typed.continuous, tuple(typed.branches)), typed.descriptions
    elif sent.action_type == schema.CONTINUOUS:
        actions, descriptions = ActionSpec(continuous=sum(sent.action_sizes[:1])), sent.action_descriptions
    else:
        actions, descriptions = ActionSpec(branches=tuple(sent.action_sizes)), sent.action_descriptions

    external = sent.brain_type == schema.EXTERNAL if hasattr(sent, "brain_type") else sent.is_training
    trainable = external or not era.has_untrained_brains
    if trainable:
        _check_actions(sent.name, actions)
    cameras = tuple((camera.height, camera.width, 1 if camera.gray else 3) for camera in sent.cameras)
    return Brain(
        sent.name,
        actions,
        tuple(descriptions),
        trainable,
        vector_size=max(sent.vector_size, 0) if era.brain_describes_vector else 0,
        stack=sent.stack,
        vector_is_states=getattr(sent, "observation_type", schema.CONTINUOUS) != schema.CONTINUOUS,
        cameras=cameras if era.brain_describes_cameras else (),
    )


def _check_actions(name: str, actions: ActionSpec) -> None:
    if actions.continuous < 0 or min(actions.branches, default=1) < 1:
        raise GameError(
            f"Behavior {name!r} declares {actions.continuous} continuous actions and branches of sizes "
            f"{list(actions.branches)}. In its Behavior Parameters, give each branch at least one choice."
        )
    if actions.continuous + actions.choices > limits.ACTIONS:
        raise GameError(f"Behavior {name!r} declares more than {limits.ACTIONS:,} actions, which is the limit.")
