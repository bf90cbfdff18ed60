from mlagents.trainers.env_manager import EnvManager, Worker
from mlagents_envs.base_env import BaseEnv
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel


class SimpleEnvManager(EnvManager):
    """One environment, which the script has made with `env_params` among its side channels."""

    def __init__(self, env: BaseEnv, env_params: EnvironmentParametersChannel) -> None:
        super().__init__([Worker(env, env_params)])
        self.env, self.env_params = env, env_params
