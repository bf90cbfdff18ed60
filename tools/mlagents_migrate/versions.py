"""One scale of versions: the toolkit's up to 0.15, then the Unity package's."""

import re

MinorVersion = tuple[int, int]  # No rule depends on the patch number.

# From 0.16 the Python packages and the Unity package were numbered apart.
_PACKAGE_OF_PYTHON = {16 + minor: (1, minor) for minor in range(10)} | {
    26: (2, 0),
    27: (2, 1),
    28: (2, 2),
    29: (2, 3),
    30: (2, 3),
}


def parse_minor_version(text: str) -> MinorVersion:
    """Reads `0.13`, `v2` or `1.0.8-preview`. Raises ValueError for a version that never existed."""
    match = re.fullmatch(r"v?(\d+)(?:\.(\d+))?(?:[.-][\w.-]+)?", text.strip(), re.IGNORECASE)
    if match:
        major, minor = int(match[1]), int(match[2] or 0)
        if major == 0 and minor in _PACKAGE_OF_PYTHON:
            return _PACKAGE_OF_PYTHON[minor]
        if 1 <= major <= 4 or (major == 0 and 1 <= minor <= 15):
            return major, minor
    raise ValueError(f"{text!r} is not an ML-Agents version: give one such as 0.13, 1.0 or 4.0")
