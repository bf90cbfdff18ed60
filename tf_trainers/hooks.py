"""Tells whether a script has replaced a method, so that a shortcut is taken only around the built-in one."""

from collections.abc import Callable

_BUILT_IN: set[Callable[..., object]] = set()


def hook[Method: Callable[..., object]](method: Method) -> Method:
    """Marks the built-in form of a method."""
    _BUILT_IN.add(method)
    return method


def is_replaced(method: Callable[..., object]) -> bool:
    """By a subclass, or by an assignment to the class or the instance. Pass the bound method."""
    return getattr(method, "__func__", None) not in _BUILT_IN
