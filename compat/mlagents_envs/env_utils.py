"""Finding and starting a build, for scripts that do so themselves."""

import subprocess
import sys
from collections.abc import Sequence

from mlagents_envs.exception import UnityEnvironmentException
from tf_trainers.errors import GameError
from tf_trainers.unity.process import find_executable


def get_platform() -> str:
    return sys.platform


def validate_environment_path(env_path: str) -> str | None:
    """The program that `env_path` means, if there is one."""
    try:
        return str(find_executable(env_path.strip(), get_platform())) if env_path.strip() else None
    except GameError:
        return None


def launch_executable(file_name: str, args: Sequence[str]) -> subprocess.Popen:
    program = validate_environment_path(file_name)
    if program is None:
        raise UnityEnvironmentException(f"There is no game for this system at {file_name!r}.")
    try:
        return subprocess.Popen([program, *args], start_new_session=True)
    except OSError as error:
        raise UnityEnvironmentException(f"Cannot start {program}: {error.strerror}.") from error
