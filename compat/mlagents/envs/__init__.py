"""The brain API of releases 0.6 to 0.12."""

from mlagents.envs.brain import AllBrainInfo, BrainInfo, BrainParameters, CameraResolution  # noqa: F401
from mlagents.envs.environment import UnityEnvironment  # noqa: F401
from mlagents.envs.exception import *  # noqa: F403
