"""Opens a game from the arguments of any `UnityEnvironment`, and turns our errors into Unity's."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from mlagents_envs import exception
from mlagents_envs.logging_util import get_logger
from tf_trainers.errors import UserError
from tf_trainers.games import GameStopped
from tf_trainers.installation import warn_of_clash
from tf_trainers.unity.connection import GameSilentError
from tf_trainers.unity.ports import PortTakenError
from tf_trainers.unity.records import ReadingError
from tf_trainers.unity.single import SingleGame

logger = get_logger(__name__)

GAME_ERRORS = UserError, GameStopped
_KINDS = {
    GameStopped: exception.UnityCommunicatorStoppedException,
    GameSilentError: exception.UnityTimeOutException,
    ReadingError: exception.UnityObservationException,
}
_ARGUMENTS = {
    "env": "file_name",
    "timeout-wait": "timeout_wait",
    "no-graphics": "no_graphics",
    "base-port": "base_port",
}


def open_game(
    file_name: str | os.PathLike[str] | None,
    worker_id: int,
    base_port: int,
    seed: int | None,
    no_graphics: bool,
    timeout_wait: float,
    arguments: Sequence[str] | None = None,
    docker_training: bool = False,
    log_folder: str | os.PathLike[str] | None = None,
    num_areas: int = 1,
) -> SingleGame:
    warn_of_clash()
    if docker_training:
        logger.warning("docker_training has no effect. Without a display, run under xvfb-run or pass no_graphics=True.")
    try:
        return SingleGame(
            file_name,
            int(base_port + worker_id),
            seed=seed or 0,
            timeout=timeout_wait,
            arguments=arguments or (),
            headless=no_graphics,
            log=Path(log_folder, f"Player-{worker_id}.log") if log_folder else None,
            areas=num_areas,
        )
    except PortTakenError:
        raise exception.UnityWorkerInUseException(worker_id) from None
    except GAME_ERRORS as error:
        raise unity_error(error) from None


def unity_error(error: Exception) -> exception.UnityException:
    """The same message, naming the script's arguments in place of the trainer's flags."""
    message = re.sub(f"--({'|'.join(_ARGUMENTS)})\\b", lambda flag: _ARGUMENTS[flag[1]], str(error))
    return _KINDS.get(type(error), exception.UnityEnvironmentException)(message)
