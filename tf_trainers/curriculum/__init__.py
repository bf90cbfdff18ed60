"""Environment parameters, and the lessons that change them as the agents improve."""

from tf_trainers.curriculum.manager import Change, EnvironmentParameterManager

__all__ = ["Change", "EnvironmentParameterManager"]
