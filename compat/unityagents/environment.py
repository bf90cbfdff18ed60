"""Where release 0.4 differed from the later brain API."""

import os
from collections.abc import Mapping
from typing import Any

from mlagents.envs import environment
from mlagents_envs.exception import UnityActionException, UnityCommunicatorStoppedException, UnityEnvironmentException
from unityagents.brain import AllBrainInfo, BrainParameters
from unityagents.curriculum import Curriculum


class UnityEnvironment(environment.UnityEnvironment):
    API_VERSION = "API-4"

    def __init__(
        self,
        file_name: str | os.PathLike[str] | None = None,
        worker_id: int = 0,
        base_port: int = 5005,
        curriculum: str | os.PathLike[str] | None = None,
        seed: int | None = 0,
        docker_training: bool = False,
        no_graphics: bool = False,
        **later_arguments: Any,
    ) -> None:
        super().__init__(file_name, worker_id, base_port, seed, docker_training, no_graphics, **later_arguments)
        try:
            self.curriculum = Curriculum(curriculum, self.reset_parameters)
        except UnityEnvironmentException:
            self.close()
            raise

    def reset(  # type: ignore[override]
        self, train_mode: bool = True, config: Mapping[str, float] | None = None, lesson: int | None = None
    ) -> AllBrainInfo:
        return super().reset(self.curriculum.get_config(lesson) if config is None else config, train_mode)

    def step(  # type: ignore[override]
        self, vector_action: Any = None, memory: Any = None, text_action: Any = None
    ) -> AllBrainInfo:
        if self._loaded and not self._started:
            raise UnityActionException("Call reset() before the first step().")
        return super().step(vector_action, memory, text_action)

    def _ask(self, function: Any, *arguments: Any) -> Any:
        try:
            return super()._ask(function, *arguments)
        except UnityCommunicatorStoppedException as stop:
            raise KeyboardInterrupt(str(stop)) from None

    def _presented(self, brain: BrainParameters) -> BrainParameters:
        if len(brain.vector_action_space_size) == 1:  # Several branches came later, and stay a list.
            (brain.vector_action_space_size,) = brain.vector_action_space_size
        return brain

    def _finished(self, infos: AllBrainInfo) -> AllBrainInfo:
        return infos
