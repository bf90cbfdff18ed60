"""Keeps a library from loading, along with itself, modules that may never be used."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any


class _StandIn(ModuleType):
    """Loads the real module when somebody reads from it. `LazyLoader` refuses one that replaces itself."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real(), name)

    def __dir__(self) -> list[str]:
        return dir(self._real())

    def _real(self) -> ModuleType:
        self.step_aside()
        return import_module(self.__name__)

    def step_aside(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


@contextmanager
def postponed(names: Iterable[str]) -> Iterator[None]:
    """Inside, importing one of these modules gives a stand-in. Afterwards, it gives the module."""
    stand_ins = {name: _StandIn(name) for name in names if name not in sys.modules}
    sys.modules.update(stand_ins)
    try:
        yield
    finally:
        for stand_in in stand_ins.values():
            stand_in.step_aside()
