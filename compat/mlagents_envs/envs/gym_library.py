"""`gym` where it is installed, as that is what these wrappers' scripts were written for, and otherwise `gymnasium`."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from tf_trainers.installation import import_gym_extra

gym: Any = import_gym_extra("gym" if find_spec("gym") else "gymnasium")
spaces = gym.spaces


def continuous_space(size: int) -> Any:
    return spaces.Box(-1, 1, (size,), np.float32)


def discrete_space(branches: Sequence[int]) -> Any:
    return spaces.Discrete(branches[0]) if len(branches) == 1 else spaces.MultiDiscrete(list(branches))


def unbounded_space(shape: Sequence[int]) -> Any:
    return spaces.Box(-np.inf, np.inf, tuple(shape), np.float32)
