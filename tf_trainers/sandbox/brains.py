"""How a behavior is announced, and how its actions are read, in each era."""

import numpy as np

from tf_trainers.sandbox import wire
from tf_trainers.sandbox.eras import Era
from tf_trainers.sandbox.fields import Action, ActionSpec, Brain, Resolution
from tf_trainers.sandbox.games.game import Actions, Game
from tf_trainers.sandbox.report import BreachError

HEURISTIC, EXTERNAL = 1, 2  # The brain types of API-4 and API-5.


def brain_parameters(game: Game, key: str, era: Era, trainable: bool, grayscale: bool) -> bytes:
    sizes = game.branches or (game.continuous,)
    is_continuous = wire.integer(Brain.IS_CONTINUOUS, not game.branches)
    identity = wire.text(Brain.NAME, key) + wire.integer(Brain.IS_TRAINING, trainable)
    if era.since("1.3.0"):
        spec = wire.integer(ActionSpec.CONTINUOUS, game.continuous)
        spec += wire.integer(ActionSpec.BRANCH_COUNT, len(game.branches))
        return identity + wire.message(Brain.ACTIONS, spec + wire.integers(ActionSpec.BRANCHES, game.branches))
    actions = wire.integers(Brain.ACTION_SIZES, sizes)
    if era.since("API-12"):
        return actions + is_continuous + identity

    vector = wire.integer(Brain.VECTOR_SIZE, sum(shape[0] for shape in game.shapes if len(shape) == 1))
    vector += wire.integer(Brain.VECTOR_STACK, 1)
    cameras = b"".join(_camera(shape, grayscale) for shape in game.shapes if len(shape) == 3)
    brain_type = EXTERNAL if trainable else HEURISTIC
    if era.protocol == "API-11":
        cameras = b""
    elif era.protocol == "API-5":
        identity = wire.text(Brain.NAME, key) + wire.integer(Brain.API5_TYPE, brain_type)
    elif era.protocol == "API-4":
        actions = wire.integer(Brain.ACTION_SIZES, sizes[0])
        identity = wire.integer(Brain.API4_OBSERVES_CONTINUOUS, True) + wire.text(Brain.API4_NAME, key)
        identity += wire.integer(Brain.API4_TYPE, brain_type)
    return vector + actions + cameras + is_continuous + identity


def _camera(shape: tuple[int, ...], grayscale: bool) -> bytes:
    size = wire.integer(Resolution.WIDTH, shape[1]) + wire.integer(Resolution.HEIGHT, shape[0])
    return wire.message(Brain.CAMERAS, size + wire.integer(Resolution.IS_GRAY, grayscale))


def read_actions(game: Game, messages: list[bytes], era: Era) -> Actions:
    parsed = [wire.parse(message) for message in messages]

    def floats(field: int, width: int) -> np.ndarray:
        rows = [wire.joined(fields, field) for fields in parsed]
        if set(map(len, rows)) != {4 * width}:
            raise BreachError(f"an action does not have {width} floats")
        return np.frombuffer(b"".join(rows), "<f4").reshape(len(rows), width)

    if not era.since("1.3.0"):
        values = floats(Action.VECTOR, game.continuous + len(game.branches))
        return values[:, : game.continuous], values[:, game.continuous :].astype(int)
    choices = [wire.read_varints(wire.joined(fields, Action.DISCRETE)) for fields in parsed]
    if set(map(len, choices)) != {len(game.branches)}:
        raise BreachError(f"an action does not have {len(game.branches)} discrete choices")
    return floats(Action.CONTINUOUS, game.continuous), np.array(choices, np.uint64).astype(int)
