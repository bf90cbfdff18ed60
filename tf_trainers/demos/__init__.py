"""Demonstrations recorded by any Unity SDK or package, as the experience that imitation learns from."""

from tf_trainers.demos.fitting import Demonstrations, load_demonstrations
from tf_trainers.demos.reader import Demonstration, read_demonstration

__all__ = ["Demonstration", "Demonstrations", "load_demonstrations", "read_demonstration"]
