"""Times a script's `step()` through each old interface, with Unity's packages or with `compat/`."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.pauses.timing import seconds, serve

_ACTIONS = 2


def brains(env: Any) -> Callable[[], object]:
    (info,) = env.reset(train_mode=True).values()
    return lambda: env.step(np.zeros((len(info.agents), _ACTIONS), np.float32))


def agent_groups(env: Any) -> Callable[[], object]:
    env.reset()
    (name,) = env.get_agent_groups()

    def step() -> None:
        env.set_actions(name, np.zeros((env.get_step_result(name).n_agents(), _ACTIONS), np.float32))
        env.step()

    return step


def steps(env: Any) -> Callable[[], object]:
    env.reset()
    ((name, spec),) = env.behavior_specs.items()

    def step() -> None:
        env.set_actions(name, spec.action_spec.empty_action(len(env.get_steps(name)[0])))
        env.step()

    return step


def _wrappers(module: str) -> Any:
    from mlagents_envs.registry import default_registry

    default_registry.clear()  # Or Unity's package would download its list of games on this import.
    return import_module(f"mlagents_envs.envs.{module}")


def gym(env: Any) -> Callable[[], object]:
    wrapper = _wrappers("unity_gym_env").UnityToGymWrapper(env)
    wrapper.reset()
    return lambda: wrapper.step(np.zeros(_ACTIONS, np.float32))[2] and wrapper.reset()


def pettingzoo(env: Any) -> Callable[[], object]:
    wrapper = _wrappers("unity_parallel_env").UnityParallelEnv(env)
    wrapper.reset()
    return lambda: wrapper.step({agent: np.zeros(_ACTIONS, np.int32) for agent in wrapper.agents})


def stepping(folder: str, module: str, interface: str, build: str, port: int, count: int) -> list[np.ndarray]:
    env = import_module(module).UnityEnvironment(build, base_port=port)
    try:
        step = globals()[interface](env)
        return [np.median([seconds(lambda: [step() for _ in range(count)]) for _ in range(5)], axis=0) / count]
    finally:
        env.close()


if __name__ == "__main__":
    serve({"stepping": stepping})
