from mlagents.envs.brain import AllBrainInfo, BrainInfo, BrainParameters

__all__ = ["AllBrainInfo", "BrainInfo", "BrainParameters"]
