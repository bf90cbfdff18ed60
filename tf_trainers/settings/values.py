"""Single values as people type them: `5e5`, `500_000`, `"true"`, `PPO`."""

import math
import re
from collections.abc import Mapping
from enum import Enum
from reprlib import repr as shortened
from typing import Any

from tf_trainers.errors import ConfigError
from tf_trainers.settings.places import suggestion
from tf_trainers.settings.plain import Data

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


def _wrong(value: object, wanted: str, remedy: str = "") -> ConfigError:
    found = "nothing" if value is None else "a section" if isinstance(value, Mapping) else shortened(value)
    return ConfigError(f"expected {wanted}, but found {found}.{remedy}")


def as_float(value: object) -> float:
    try:
        number = float(value)  # type: ignore[arg-type]
    except TypeError, ValueError, OverflowError:
        has_comma = isinstance(value, str) and re.search(r"\d,\d", value)
        remedy = " A comma is ambiguous: write decimals as 0.5, and thousands as 500000 or 5e5." if has_comma else ""
        raise _wrong(value, "a number", remedy) from None
    if not math.isfinite(number):
        raise _wrong(value, "a finite number")
    return number


def as_int(value: object) -> int:
    """Drops a fraction, as the original did."""
    number = as_float(value)
    return int(value) if isinstance(value, int) else int(number)


def as_bool(value: object) -> bool:
    try:
        return _BOOLEANS[str(value).strip().lower()]
    except KeyError:
        raise _wrong(value, "true or false") from None


def as_parameter(value: object) -> float:
    """A switch, such as `walls: on`, reaches the game as 1 or 0."""
    return as_float(_BOOLEANS.get(str(value).strip().lower(), value))


def as_text(value: object) -> str:
    if value is None or isinstance(value, Mapping | list):
        raise _wrong(value, "text")
    return str(value)


def as_choice[E: Enum](value: object, choices: type[E]) -> E:
    try:
        return choices(str(value).strip().lower())
    except ValueError:
        names = [choice.value for choice in choices]
        raise _wrong(value, f"one of {', '.join(names)}", suggestion(str(value), names)) from None


def as_list(value: object) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise _wrong(value, "a list such as [a, b]")
    return list(value)


def as_section(value: object) -> Data:
    """A copy. A heading with nothing under it is an empty section."""
    if value is not None and not isinstance(value, Mapping):
        raise _wrong(value, "indented `key: value` lines")
    return dict(value or {})
