"""Settings as plain data, fit for YAML and JSON."""

from pathlib import PurePath
from typing import Any

import attrs

Data = dict[str, Any]


def to_plain(value: Any) -> Any:
    if attrs.has(type(value)):
        data = {field.name: to_plain(getattr(value, field.name)) for field in attrs.fields(type(value)) if field.eq}
        if hasattr(value, "sampler_type"):
            return {"sampler_type": value.sampler_type, "sampler_parameters": data}
        return data
    if isinstance(value, dict):
        return {to_plain(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, str | PurePath):
        return str(value)  # Enums, and keys that know their line, become mere text.
    return value.item() if hasattr(value, "item") else value  # Tuning scripts assign NumPy's numbers.


class Exportable:
    def as_dict(self) -> Data:
        """Plain data that loads back to equal settings."""
        return to_plain(self)
