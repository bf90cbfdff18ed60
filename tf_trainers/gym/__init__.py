"""Unity games as Gymnasium and PettingZoo environments. Needs the `gym` extra."""

from typing import Any

from tf_trainers.gym.single import UnityEnv
from tf_trainers.gym.vector import UnityVectorEnv

__all__ = ["UnityEnv", "UnityParallelEnv", "UnityVectorEnv"]


def __getattr__(name: str) -> Any:
    # On demand, so that Gymnasium's users need no PettingZoo.
    if name == "UnityParallelEnv":
        from tf_trainers.gym.parallel import UnityParallelEnv

        return UnityParallelEnv
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
