"""What is wrong with an install: a missing extra, or Unity's own packages, which overwrite this one's files."""

import logging
from importlib import import_module, metadata
from importlib.util import find_spec
from typing import Any

from tf_trainers.errors import InstallError

logger = logging.getLogger(__name__)

_REPLACED = "mlagents", "mlagents-envs", "unityagents", "gym-unity"


def import_gym_extra(library: str) -> Any:
    if not find_spec(library):
        raise InstallError(f"This needs {library}, from the `gym` extra of tf-trainers. Run: pip install {library}")
    return import_module(library)


def clashing_packages() -> dict[str, str]:
    """The version of each that is installed."""
    return {name: found.version for name in _REPLACED for found in metadata.distributions(name=name)}


def describe_clash() -> str | None:
    clashing = clashing_packages()
    if not clashing:
        return None
    listed = ", ".join(f"{name} {version}" for name, version in clashing.items())
    return (
        f"Unity's {listed} is installed beside tf-trainers, and they overwrite each other's files. "
        f"Run `pip uninstall {' '.join(clashing)} tf-trainers`, then install tf-trainers again. "
        "Install a package that depends on Unity's with `pip install --no-deps`."
    )


def warn_of_clash() -> None:
    if clash := describe_clash():
        logger.warning("%s", clash)
