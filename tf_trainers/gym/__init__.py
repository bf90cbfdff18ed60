"""Unity games as Gymnasium and PettingZoo environments. Needs the `gym` extra."""

from tf_trainers.gym.parallel import UnityParallelEnv
from tf_trainers.gym.single import UnityEnv
from tf_trainers.gym.vector import UnityVectorEnv

__all__ = ["UnityEnv", "UnityParallelEnv", "UnityVectorEnv"]
