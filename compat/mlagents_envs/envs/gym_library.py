"""`gym` where it is installed, as that is what these wrappers' scripts were written for, and otherwise `gymnasium`."""

import importlib
import importlib.util
from collections.abc import Sequence
from typing import Any

import numpy as np

_NAME = next(filter(importlib.util.find_spec, ("gym", "gymnasium")), None)
if _NAME is None:
    raise ImportError("The wrappers need gymnasium or gym. Run `pip install gymnasium`.")

gym: Any = importlib.import_module(_NAME)
spaces = gym.spaces


def continuous_space(size: int) -> Any:
    return spaces.Box(-1, 1, (size,), np.float32)


def discrete_space(branches: Sequence[int]) -> Any:
    return spaces.Discrete(branches[0]) if len(branches) == 1 else spaces.MultiDiscrete(list(branches))


def unbounded_space(shape: Sequence[int]) -> Any:
    return spaces.Box(-np.inf, np.inf, tuple(shape), np.float32)
