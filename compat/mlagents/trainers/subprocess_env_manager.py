from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from mlagents.trainers.env_manager import EnvManager, Worker
from mlagents_envs.base_env import BaseEnv
from mlagents_envs.side_channel import SideChannel
from mlagents_envs.side_channel.engine_configuration_channel import EngineConfig, EngineConfigurationChannel
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel

EnvFactory = Callable[[int, list[SideChannel]], BaseEnv]


class SubprocessEnvManager(EnvManager):
    """The environments live in this process. A Unity game is a process of its own anyway."""

    def __init__(
        self, env_factory: EnvFactory, engine_configuration: Any = None, n_env: int = 1, *, run_options: Any = None
    ) -> None:
        """The second argument is an `EngineConfig` or, as from 0.24, the `RunOptions`."""
        given = run_options or engine_configuration or EngineConfig.default_config()
        engine = getattr(given, "engine_settings", given)
        workers = []
        with ExitStack() as on_failure:
            for worker_id in range(n_env):
                parameters, stats = EnvironmentParametersChannel(), StatsSideChannel()
                display = EngineConfigurationChannel()
                display.set_configuration(EngineConfig(*(getattr(engine, name) for name in EngineConfig._fields)))
                workers.append(Worker(env_factory(worker_id, [parameters, display, stats]), parameters, stats))
                on_failure.callback(workers[-1].env.close)
            on_failure.pop_all()
        super().__init__(workers)
