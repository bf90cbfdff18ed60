"""TensorFlow as scripts of its first version expect it, and the rank of this process."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    # On demand, so that reading the rank does not load TensorFlow.
    if name in ("generate_session_config", "set_warnings_enabled"):
        return getattr(importlib.import_module(f"{__name__}.tf"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
