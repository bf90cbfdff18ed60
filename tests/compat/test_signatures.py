"""Python evaluates annotations when a signature is read, as wrappers and `mock.create_autospec` do."""

import inspect
import pkgutil
import subprocess
import sys
from importlib import import_module

PACKAGES = "mlagents", "mlagents_envs", "unityagents", "gym_unity"


def functions_of(module):
    """Its own, and the methods of each class of ours that it offers."""
    for value in [*vars(module).values()]:
        if inspect.isclass(value) and str(value.__module__).startswith((*PACKAGES, "tf_trainers")):
            yield from filter(inspect.isfunction, [*vars(value).values()])
        elif inspect.isfunction(value) and value.__module__ == module.__name__:
            yield value


def print_unreadable(package):
    inside = pkgutil.walk_packages(import_module(package).__path__, f"{package}.")
    for name in (package, *(module.name for module in inside)):
        for function in functions_of(import_module(name)):
            try:
                inspect.signature(function)
            except (NameError, AttributeError, TypeError) as error:
                print(f"{function.__module__}.{function.__qualname__}: {error}")


def test_every_signature_can_be_read():
    # In a process of its own, because `mlagents.tf_utils` turns eager execution off.
    done = subprocess.run([sys.executable, __file__], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, ""), done.stdout + done.stderr


if __name__ == "__main__":
    for package in PACKAGES:
        print_unreadable(package)
