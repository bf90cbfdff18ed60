"""Notices Unity's own packages, which install files under the same import paths and commands as this one."""

import logging
from importlib import metadata

logger = logging.getLogger(__name__)

_REPLACED = "mlagents", "mlagents-envs", "unityagents", "gym-unity"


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
