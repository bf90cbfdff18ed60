"""Keeps the old names in `tf_trainers.renames` working. Python shows each warning once per line that causes it."""

import functools
import importlib
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from tf_trainers.renames import BASE_CLASSES, MOVED_MODULES, REMOVED, RENAMED_KEYWORDS, RENAMED_MEMBERS


def warn_renamed(old: str, new: str, stacklevel: int = 3) -> None:
    """By default, blames the line that called the caller."""
    warnings.warn(f"{old} is now {new}.", DeprecationWarning, stacklevel=stacklevel)


def with_old_names[Named: Callable[..., Any]](target: Named) -> Named:
    """Gives a function its old keywords, or a class its old attributes and the old keywords of its methods."""
    if not isinstance(target, type):
        return _with_keywords(target, RENAMED_KEYWORDS[target.__name__])
    for name in _lineage(target.__name__):
        for old, new in RENAMED_MEMBERS.get(name, {}).items():
            setattr(target, old, _alias(old, new))
        for place, keywords in RENAMED_KEYWORDS.items():
            owner, _, method = place.partition(".")
            method = method or ("__new__" if issubclass(target, tuple) else "__init__")
            if owner == name and method in vars(target):
                setattr(target, method, _with_keywords(getattr(target, method), keywords))
    return target


def _lineage(name: str | None) -> Iterator[str]:
    while name:
        yield name
        name = BASE_CLASSES.get(name)


def _alias(old: str, new: str) -> property:
    def read(self: object) -> Any:
        warn_renamed(old, new)
        return getattr(self, new)

    def write(self: object, value: Any) -> None:
        warn_renamed(old, new)
        setattr(self, new, value)

    return property(read, write)


def _with_keywords(function: Any, renamed: Mapping[str, str]) -> Any:
    @functools.wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        if keywords:
            for old in renamed.keys() & keywords.keys():
                if renamed[old] in keywords:
                    raise TypeError(f"{function.__qualname__}() got both {old} and its new name, {renamed[old]}")
                warn_renamed(f"{old}=", f"{renamed[old]}=")
                keywords[renamed[old]] = keywords.pop(old)
        return function(*args, **keywords)

    return call


class MovedModules:
    """An entry for `sys.meta_path`. An old path gives the very module of the new one, so that patches take effect."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in REMOVED:
            raise ImportError(f"{name} has no counterpart in tf-trainers. {REMOVED[name]}", name=name)
        for old, new in MOVED_MODULES.items():
            if name == old or name.startswith(f"{old}."):
                return ModuleSpec(name, self, loader_state=new + name.removeprefix(old))  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        new = module.__spec__.loader_state
        warn_renamed(module.__name__, new)
        sys.modules[module.__name__] = importlib.import_module(new)
