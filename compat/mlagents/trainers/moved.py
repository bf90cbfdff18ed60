"""Serves the objects that `tf_trainers.renames` lists as moved or removed, from the modules that they left."""

import pkgutil
import sys
from collections.abc import Callable, Mapping
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from mlagents_envs.old_names import warn_renamed
from tf_trainers.renames import MOVED_MODULES, MOVED_OBJECTS, REMOVED


def other_names(module: str, on_demand: Mapping[str, str] | None = None) -> Callable[[str], Any]:
    """A module's `__getattr__`. on_demand: its current names that would load TensorFlow, and their modules."""
    paths = [module, *(old for old, new in MOVED_MODULES.items() if new == module)]

    def find(name: str) -> Any:
        if on_demand and name in on_demand:
            return pkgutil.resolve_name(f"{on_demand[name]}:{name}")
        for old in (f"{path}.{name}" for path in paths):
            if old in MOVED_OBJECTS:
                warn_renamed(old, MOVED_OBJECTS[old])
                found = pkgutil.resolve_name(":".join(MOVED_OBJECTS[old].rsplit(".", 1)))
                setattr(sys.modules[module], name, found)  # An import asks twice, and should warn once.
                return found
            if old in REMOVED:
                raise ImportError(f"{old} has no counterpart in tf-trainers. {REMOVED[old]}")
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


class DissolvedModules:
    """The last entry of `sys.meta_path`. It makes the modules of which nothing is left but objects that moved."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if any(old.rpartition(".")[0] == name for old in MOVED_OBJECTS):
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = other_names(module.__name__)
