"""Where in a config a mistake is. Keys carry their file and line, so these survive merging and conversion."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches

from tf_trainers.errors import ConfigError

logger = logging.getLogger(__name__)


class Key(str):
    origin = ""  # Such as `config.yaml, line 4`.
    holds_anchor = False
    warned = False  # Defaults are read once for each behavior that inherits them, but warned about once.


def key_at(text: str, origin: str) -> Key:
    key = Key(text)
    key.origin = origin
    return key


def own_key(section: Mapping[str, object], name: str) -> str:
    """The key as the section holds it, which knows its line."""
    return next((key for key in section if key == name), name)


class PlacedError(ConfigError):
    def __init__(self, problem: str, keys: tuple[str, ...] = ()) -> None:
        self.problem, self.keys = problem, keys
        origin = next((key.origin for key in reversed(keys) if isinstance(key, Key)), "")
        path = keys[:-1] if keys and problem.startswith(f"{keys[-1]} ") else keys
        super().__init__(": ".join(part for part in (origin, ".".join(filter(None, path)), problem) if part))


@contextmanager
def under(key: str) -> Iterator[None]:
    """Adds `key` to the place named by any mistake found inside the block."""
    try:
        yield
    except PlacedError as error:
        raise PlacedError(error.problem, (key, *error.keys)) from None
    except ConfigError as error:
        raise PlacedError(str(error), (key,)) from None


def warn_at(key: str, problem: str) -> None:
    if not isinstance(key, Key):
        logger.warning(problem)
    elif not key.warned:
        key.warned = True
        logger.warning("%s: %s", key.origin, problem)


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the known names, or "" if none is near."""
    by_lower = {other.lower(): other for other in known}
    nearest = get_close_matches(name.lower(), by_lower, n=1, cutoff=0.7)
    return f" Did you mean {by_lower[nearest[0]]}?" if nearest else ""
