"""Unity's `mlagents_envs`, on top of tf-trainers. Start with `mlagents_envs.environment.UnityEnvironment`."""

import importlib
from typing import Any

__version__ = "1.1.0"  # The newest release whose interface is served.
__release_tag__ = None


def __getattr__(name: str) -> Any:
    # Only release 0.6 exported anything from here, and that was the brain API.
    if name[:1].isupper():
        return getattr(importlib.import_module("mlagents.envs"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
