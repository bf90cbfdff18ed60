from gym_unity.envs.unity_env import UnityEnv
from mlagents_envs.envs.unity_gym_env import ActionFlattener, GymStepResult, UnityGymException, UnityToGymWrapper

__all__ = ["ActionFlattener", "GymStepResult", "UnityEnv", "UnityGymException", "UnityToGymWrapper"]
