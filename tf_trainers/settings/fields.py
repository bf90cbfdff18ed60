"""The kinds of field that settings are made of."""

import math
from typing import Any

import attrs

from tf_trainers.errors import ConfigError


class Range:
    """Validates that a number lies between two bounds. None passes, for optional fields."""

    def __init__(self, low: float, high: float = math.inf, *, above: bool = False) -> None:
        self.low, self.high, self.above = low, high, above

    def __call__(self, _settings: object, field: attrs.Attribute[Any], value: float | None) -> None:
        if value is not None and (not self.low <= value <= self.high or (self.above and value == self.low)):
            raise ConfigError(f"{field.name} is {value}, but must be {self}.")

    def __str__(self) -> str:
        if self.high < math.inf:
            return f"from {self.low} to {self.high}"
        return f"above {self.low}" if self.above else f"at least {self.low}"


POSITIVE = Range(0, above=True)
NOT_NEGATIVE = Range(0)
FRACTION = Range(0, 1)


def flag(default: Any, meaning: str, *, name: str | None = None, check: Any = None, recorded: bool = True) -> Any:
    """A field that the command line can set, as `--field-name` unless it has another `name`.

    One that is not `recorded` concerns a single launch: `as_dict` and `==` leave it out.
    """
    return attrs.field(default=default, validator=check, eq=recorded, metadata={"help": meaning, "flag": name})
