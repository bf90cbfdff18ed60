"""Messages as bytes: a JSON outline, then the arrays. Reading builds only the plain types that are listed here."""

import json
import math
from collections.abc import Mapping
from enum import Enum
from typing import Any, get_args

import attrs
import numpy as np

from tf_trainers import __version__
from tf_trainers.distributed import messages
from tf_trainers.errors import ClusterError
from tf_trainers.experience.steps import Mates, Steps
from tf_trainers.settings import Sampler
from tf_trainers.specs import ActionSpec, BehaviorId, BehaviorSpec, GameInfo, SensorSpec
from tf_trainers.stats import Aggregation

_TYPES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(messages.Welcome, messages.Sighting, messages.Play, messages.Dispatch, messages.Role),
        *(messages.News, messages.Bulletin, messages.Stop, messages.Goodbye),
        *(Steps, Mates, ActionSpec, BehaviorId, BehaviorSpec, GameInfo, SensorSpec, Aggregation),
        *get_args(Sampler),
    )
}
_ALIGNMENT = 16  # Arrays are read where they lie.


def encode(message: object) -> bytes:
    arrays: list[np.ndarray] = []
    outline = json.dumps([__version__, _outline(message, arrays)]).encode()
    parts: list[Any] = [len(outline).to_bytes(_ALIGNMENT, "little"), outline, bytes(-len(outline) % _ALIGNMENT)]
    for array in arrays:
        parts += [array.ravel(), bytes(-array.nbytes % _ALIGNMENT)]
    return b"".join(parts)


def decode(data: bytes | bytearray) -> Any:
    position = _ALIGNMENT

    def next_array(dtype: str, shape: list[int]) -> np.ndarray:
        nonlocal position
        position += -position % _ALIGNMENT
        array = np.frombuffer(data, dtype, math.prod(shape), position).reshape(shape)
        position += array.nbytes
        return array

    def build(outline: Any) -> Any:
        if not isinstance(outline, list):
            return outline
        kind, *parts = outline
        if kind == "array":
            return next_array(*parts)
        values = [build(part) for part in parts]
        containers = {"list": list, "tuple": tuple, "dict": dict}
        return containers[kind](values) if kind in containers else _TYPES[kind](*values)

    try:
        position += int.from_bytes(data[:_ALIGNMENT], "little")
        version, outline = json.loads(data[_ALIGNMENT:position])
        if version != __version__:
            raise ValueError(f"it is from version {version}, and this is {__version__}")
        return build(outline)
    except (ValueError, TypeError, LookupError) as error:
        raise ClusterError(
            f"A message from another rank cannot be read ({error}). Install the same tf-trainers on every machine."
        ) from error


def _outline(value: Any, arrays: list[np.ndarray]) -> Any:
    """A plain value stands for itself. Anything else is a list: the name of its kind, then its parts."""
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return ["array", value.dtype.str, value.shape]
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    kind, parts = type(value).__name__, value
    if isinstance(value, Mapping):
        kind, parts = "dict", value.items()
    elif isinstance(value, Enum):
        parts = [value.value]
    elif attrs.has(type(value)):
        parts = attrs.astuple(value, recurse=False)
    elif not isinstance(value, list | tuple):
        parts = vars(value).values()
    return [kind, *(_outline(part, arrays) for part in parts)]
