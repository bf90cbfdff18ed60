"""Unity games as Gymnasium and PettingZoo environments. Needs the `gym` extra."""

from importlib import import_module
from typing import Any

from tf_trainers.installation import import_gym_extra

# Each with its module and the library that it needs. They load on demand, so Gymnasium's users need no PettingZoo.
_ENVIRONMENTS = {
    "UnityEnv": ("single", "gymnasium"),
    "UnityVectorEnv": ("vector", "gymnasium"),
    "UnityParallelEnv": ("parallel", "pettingzoo"),
}

__all__ = list(_ENVIRONMENTS)


def __getattr__(name: str) -> Any:
    if name not in _ENVIRONMENTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, library = _ENVIRONMENTS[name]
    import_gym_extra(library)
    return getattr(import_module(f"{__name__}.{module}"), name)
