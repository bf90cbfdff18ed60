"""The brain API of release 0.4, which the Banana, Reacher, Tennis and Crawler course builds came with."""

from unityagents.brain import AllBrainInfo, BrainInfo, BrainParameters  # noqa: F401
from unityagents.curriculum import Curriculum  # noqa: F401
from unityagents.environment import UnityEnvironment  # noqa: F401
from unityagents.exception import *  # noqa: F403
