from mlagents_envs.exception import *  # noqa: F403
