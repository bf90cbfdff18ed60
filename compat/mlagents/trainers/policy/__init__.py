"""A module up to 0.14, whose names this package still has."""

from mlagents.trainers.adapter import Adapter
from mlagents_envs.exception import UnityPolicyException

__all__ = ["Policy", "UnityPolicyException"]


class Policy(Adapter):
    """The base of `TFPolicy`."""
