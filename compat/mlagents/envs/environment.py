"""A Unity game of any protocol, behind the brain API."""

import numbers
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mlagents.envs.brain import AllBrainInfo, BrainInfo, BrainParameters
from mlagents_envs.exception import UnityActionException, UnityEnvironmentException
from mlagents_envs.logging_util import INFO, get_logger

if TYPE_CHECKING:
    from mlagents.envs.academy import Academy

__all__ = ["AllBrainInfo", "BrainInfo", "BrainParameters", "UnityEnvironment"]

logger = get_logger("mlagents.envs")


class UnityEnvironment:
    API_VERSION = "API-12"

    def __init__(
        self,
        file_name: str | os.PathLike[str] | None = None,
        worker_id: int = 0,
        base_port: int = 5005,
        seed: int | None = 0,
        docker_training: bool = False,
        no_graphics: bool = False,
        timeout_wait: float = 60,
        args: Sequence[str] | None = None,
    ) -> None:
        """Launches `file_name`, or else waits for Play in the editor."""
        # gRPC and protobuf take longer to import than everything else here together.
        from mlagents.envs.academy import open_academy
        from mlagents_envs.launching import open_game

        logger.setLevel(logger.level or INFO)  # These releases were talkative, and people wait for their prompt.
        if file_name is None:
            logger.info("Start training by pressing the Play button in the Unity Editor.")
        self.port, self.worker_id = base_port + worker_id, worker_id
        self._game = open_game(file_name, worker_id, base_port, seed, no_graphics, timeout_wait, args, docker_training)
        self._game.conversation.finite_only = False  # Some prebuilt games send NaN, and their scripts allow for it.
        self._loaded, self._started = True, False
        self._brains: dict[str, BrainParameters] = {}
        self.reset_parameters = self._resetParameters = dict(self._game.conversation.reset_parameters)
        hello = self._game.conversation.hello
        self.academy_name, self.logfile_path = hello.name, hello.log_path
        try:
            self._academy: Academy = self._ask(open_academy, self._game)
        except BaseException:
            self._game.close()
            raise
        logger.info("\n'%s' started successfully!\n%s", self.academy_name, self)

    @property
    def brains(self) -> dict[str, BrainParameters]:
        for name in self._academy.names():
            if name not in self._brains:
                self._brains[name] = self._presented(self._academy.parameters(name))
        return self._brains

    @property
    def brain_names(self) -> list[str]:
        return list(self.brains)

    @property
    def number_brains(self) -> int:
        return len(self.brains)

    @property
    def external_brains(self) -> dict[str, BrainParameters]:
        return {name: self.brains[name] for name in self.external_brain_names}

    @property
    def external_brain_names(self) -> list[str]:
        return list(self._academy.external())

    @property
    def number_external_brains(self) -> int:
        return len(self.external_brain_names)

    @property
    def global_done(self) -> bool | None:
        return self._academy.global_done if self._started else None

    def __str__(self) -> str:
        lines = [
            f"Unity Academy name: {self.academy_name}",
            f"        Number of Brains: {self.number_brains}",
            f"        Number of External Brains : {self.number_external_brains}",
            "        Reset Parameters :",
            *(f"\t\t{name} -> {value}" for name, value in self.reset_parameters.items()),
        ]
        return "\n".join([*lines, *map(str, self.brains.values())])

    def reset(
        self, config: Mapping[str, float] | None = None, train_mode: bool = True, custom_reset_parameters: Any = None
    ) -> AllBrainInfo:
        _refuse_custom(custom_reset_parameters)
        if isinstance(config, bool):  # The order of release 0.4.
            config, train_mode = None, config
        config = config or {}
        for name, value in config.items():
            if not isinstance(value, numbers.Real):
                raise UnityEnvironmentException(f"The reset parameter {name!r} is {value!r}, but must be a number.")
            if name not in self.reset_parameters and not self._game.era.has_side_channels:  # Later games list none.
                known = ", ".join(self.reset_parameters) or "none"
                raise UnityEnvironmentException(f"The game has no reset parameter {name!r}. It has {known}.")
        self.reset_parameters.update(config)
        infos = self._ask(self._academy.reset, config, train_mode)
        self._started = True
        return self._finished(infos)

    def step(
        self,
        vector_action: Any = None,
        memory: Any = None,
        text_action: Any = None,
        value: Any = None,
        custom_action: Any = None,
    ) -> AllBrainInfo:
        """Each argument is a dict by brain name or, with one external brain, that brain's values."""
        _refuse_custom(custom_action)
        if not self._started:
            return self.reset()
        if self._academy.global_done:
            raise UnityActionException("The academy's episode is over. Call reset().")
        given = map(self._by_brain, (vector_action, memory, text_action, value))
        return self._finished(self._ask(self._academy.step, *given))

    def close(self) -> None:
        self._ask(self._game.close)
        self._loaded = False

    def _by_brain(self, given: Any) -> Mapping[str, Any]:
        if given is None:
            return {}
        external = self._academy.external()
        if not isinstance(given, Mapping):
            if len(external) != 1:
                raise UnityActionException(f"The game has {len(external)} external brains. Give a dict by brain name.")
            return dict.fromkeys(external, given)
        if unknown := [name for name in given if name not in external]:
            raise UnityActionException(f"{unknown[0]!r} is not one of the external brains ({', '.join(external)}).")
        return {name: values for name, values in given.items() if values is not None}

    def _ask(self, function: Any, *arguments: Any) -> Any:
        from mlagents_envs.launching import GAME_ERRORS, unity_error

        if not self._loaded:
            raise UnityEnvironmentException("This environment has been closed.")
        try:
            return function(*arguments)
        except GAME_ERRORS as error:
            raise unity_error(error) from None

    def _presented(self, brain: BrainParameters) -> BrainParameters:
        """A brain's parameters as this release showed them."""
        return brain

    def _finished(self, infos: AllBrainInfo) -> AllBrainInfo:
        """A step's results as this release showed them."""
        for name, info in infos.items():
            if (0, 9, 0) <= self._game.era.protocol < (0, 13, 0):
                info.agents = [f"${self.worker_id}-{agent}" for agent in info.agents]
            if not np.isfinite(info.vector_observations.sum() + sum(info.rewards)):
                logger.warning("An agent of brain %s sent NaN or infinity, which was made finite.", name)
                info.vector_observations = np.nan_to_num(info.vector_observations)
                info.rewards = np.nan_to_num(info.rewards).tolist()
        return infos


def _refuse_custom(message: Any) -> None:
    if message:
        raise UnityEnvironmentException(
            "Custom protobuf messages need a package regenerated from your .proto files, which tf-trainers is not. "
            "Use a side channel."
        )
