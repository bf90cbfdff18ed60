"""Release 0.6 had the brain API under this package."""

from mlagents.envs.brain import AllBrainInfo, BrainInfo, BrainParameters

__all__ = ["AllBrainInfo", "BrainInfo", "BrainParameters"]
