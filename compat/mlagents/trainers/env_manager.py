"""Makes any `BaseEnv`, a script's own included, the games of a run."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

import attrs
import numpy as np

from mlagents.trainers.adapter import Adapter
from mlagents.trainers.conversion import NO_GAME, to_records, to_spec
from mlagents_envs.base_env import ActionTuple, BaseEnv, BehaviorSpec
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.exception import UnityCommunicatorStoppedException, UnityEnvironmentException
from mlagents_envs.old_names import with_old_names
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel
from tf_trainers import specs
from tf_trainers.games import Actions, GameStopped, Report, Tick
from tf_trainers.settings import ConstantSettings, ParameterRandomizationSettings, Sampler


class Worker(NamedTuple):
    env: BaseEnv
    parameters: EnvironmentParametersChannel
    stats: StatsSideChannel | None = None


@with_old_names
class EnvManager(Adapter):
    NEVER_CALLED = ("_step", "_reset_env", "get_steps", "process_steps", "set_policy", "set_agent_manager")
    INSTEAD = "Write the game as a BaseEnv, give it to SimpleEnvManager, and call TrainerController.start_learning."

    def __init__(self, workers: Sequence[Worker] = ()) -> None:
        self.workers = list(workers)
        self.seed = 0  # For samplers that have none of their own.
        self._sent: dict[str, Sampler] = {}
        self._threads = ThreadPoolExecutor(len(workers), "env") if len(workers) > 1 else None
        self._closed = False

    @property
    def training_behaviors(self) -> dict[str, BehaviorSpec]:
        return {name: spec for worker in self.workers for name, spec in worker.env.behavior_specs.items()}

    def reset(self, config: Mapping[str, Any] | None = None) -> int:
        self.set_env_parameters(config)
        self.with_each(lambda env: env.reset())
        return len(self.workers)

    def set_env_parameters(self, config: Mapping[str, Any] | None = None) -> None:
        """Takes numbers and samplers. Only changes go out, since a sampler that is sent again starts over."""
        for key, value in (config or {}).items():
            sampler: Any = value if isinstance(value, ParameterRandomizationSettings) else ConstantSettings(value=value)
            if self._sent.get(key) != sampler:
                self._sent[key] = attrs.evolve(sampler)
                seed = self.seed + zlib.crc32(key.encode()) if sampler.seed == -1 else sampler.seed
                for index, worker in enumerate(self.workers):
                    _send(worker.parameters, key, sampler, (seed + index) % 2**31)

    def with_each(self, act: Callable[[BaseEnv], None]) -> None:
        """Several environments work at the same time, each in a thread."""
        list((self._threads.map if self._threads else map)(act, [worker.env for worker in self.workers]))

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        with ExitStack() as closing:
            for worker in self.workers:
                closing.enter_context(suppress(UnityEnvironmentException))  # The script has closed it already.
                closing.callback(worker.env.close)
            if self._threads:
                self._threads.shutdown(wait=False)


def _send(channel: EnvironmentParametersChannel, key: str, sampler: Sampler, seed: int) -> None:
    if isinstance(sampler, ConstantSettings):
        channel.set_float_parameter(key, sampler.value)
    else:
        getattr(channel, f"set_{sampler.sampler_type}_sampler_parameters")(key, *attrs.astuple(sampler)[1:], seed)


class ManagedGames:
    """The `Games` of an `EnvManager`. The environments stay open for whoever made them to close."""

    def __init__(self, manager: EnvManager) -> None:
        self._manager = manager
        self._must_reset = True
        self._behaviors: dict[tuple[int, str], tuple[specs.BehaviorId, specs.BehaviorSpec]] = {}
        self._names: dict[tuple[int, specs.BehaviorId], str] = {}

    def start(self) -> None:
        pass

    def receive(self) -> list[Tick]:
        fresh, self._must_reset = self._must_reset, False
        try:
            if fresh:
                self._manager.reset()
            else:
                self._manager.with_each(lambda env: env.step())
        except UnityCommunicatorStoppedException as error:
            raise GameStopped(str(error)) from None
        return [self._tick(game, worker, fresh) for game, worker in enumerate(self._manager.workers)]

    def reply(self, game: int, actions: Mapping[specs.BehaviorId, Actions]) -> None:
        for team, chosen in actions.items():
            self._manager.workers[game].env.set_actions(self._names[game, team], _for_any_era(chosen))

    def set_parameters(self, parameters: Mapping[str, Sampler]) -> None:
        self._manager.set_env_parameters(parameters)

    def reset(self) -> None:
        self._must_reset = True

    def close(self) -> None:
        pass

    def _tick(self, game: int, worker: Worker, fresh: bool) -> Tick:
        env, reports = worker.env, {}
        for name, spec in env.behavior_specs.items():
            if (game, name) not in self._behaviors:
                self._behaviors[game, name] = specs.BehaviorId.parse(name), to_spec(spec)
                self._names[game, specs.BehaviorId.parse(name)] = name
            team, converted = self._behaviors[game, name]
            decisions, endings = (to_records(steps, spec) for steps in env.get_steps(name))
            if decisions or endings:
                reports[team] = Report(converted, endings, decisions)
        sent = worker.stats.get_and_reset_stats() if worker.stats else {}
        stats = [(key, value, method) for key, values in sent.items() for value, method in values]
        info = env._play.game.conversation.info if isinstance(env, UnityEnvironment) else NO_GAME
        return Tick(game, info, reports, stats, fresh)


class _ActionArray(np.ndarray):
    """The array that an environment got up to 0.22, with the attributes of the `ActionTuple` that it got after."""

    continuous: np.ndarray
    discrete: np.ndarray


def _for_any_era(actions: Actions) -> Any:
    continuous, discrete = actions.continuous.copy(), actions.discrete.copy()  # The environment may change them.
    if continuous.size and discrete.size:
        return ActionTuple(continuous, discrete)
    array = (discrete if discrete.size else continuous).view(_ActionArray)
    array.continuous, array.discrete = continuous, discrete
    return array
