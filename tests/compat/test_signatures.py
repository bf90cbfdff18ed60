"""Python evaluates annotations when a signature is read, as wrappers and `mock.create_autospec` do."""

import inspect
import pkgutil
from importlib import import_module

import pytest


def functions_of(module):
    for value in [*vars(module).values()]:
        if getattr(value, "__module__", None) == module.__name__:
            yield from filter(inspect.isfunction, [*vars(value).values()] if inspect.isclass(value) else [value])


@pytest.mark.parametrize("package", ["mlagents", "mlagents_envs", "unityagents", "gym_unity"])
def test_every_signature_can_be_read(package):
    found = pkgutil.walk_packages(import_module(package).__path__, f"{package}.")
    modules = [import_module(name) for name in (package, *(module.name for module in found))]
    unreadable = []
    for function in (function for module in modules for function in functions_of(module)):
        try:
            inspect.signature(function)
        except (NameError, AttributeError, TypeError) as error:
            unreadable.append(f"{function.__module__}.{function.__qualname__}: {error}")
    assert not unreadable, "\n".join(unreadable)
