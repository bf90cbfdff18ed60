"""A Unity game of any protocol, behind the steps API (0.16 on) and the agent-group API (0.13 to 0.15)."""

from __future__ import annotations  # Or reading a signature would look up `Play`, which loads only later.

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from mlagents_envs.base_env import *  # noqa: F403  (Scripts import those names from here too.)
from mlagents_envs.base_env import (
    BaseEnv,
    BatchedStepResult,
    BehaviorMapping,
    BehaviorSpec,
    DecisionSteps,
    TerminalSteps,
)
from mlagents_envs.exception import *  # noqa: F403
from mlagents_envs.exception import UnityEnvironmentException
from mlagents_envs.old_names import with_old_names
from mlagents_envs.side_channel import SideChannel

if TYPE_CHECKING:
    from mlagents_envs.playing import Play

IMAGE_LAYOUT_VARIABLE = "MLAGENTS_IMAGE_LAYOUT"


@with_old_names
class UnityEnvironment(BaseEnv):
    API_VERSION = "1.5.0"
    DEFAULT_EDITOR_PORT = 5004
    BASE_ENVIRONMENT_PORT = 5005

    def __init__(
        self,
        file_name: str | os.PathLike[str] | None = None,
        worker_id: int = 0,
        base_port: int | None = None,
        seed: int | None = 0,
        no_graphics: bool = False,
        timeout_wait: float = 60,
        additional_args: Sequence[str] | None = None,
        side_channels: Sequence[SideChannel] | None = None,
        log_folder: str | os.PathLike[str] | None = None,
        num_areas: int = 1,
        *,
        no_graphics_monitor: bool = False,
        docker_training: bool = False,
        image_layout: str | None = None,
    ) -> None:
        """Launches `file_name`, or else waits for Play in the editor. `image_layout` is `hwc` or `chw`."""
        # gRPC and protobuf take longer to import than everything else here together.
        from mlagents_envs.launching import open_game
        from mlagents_envs.playing import Play
        from mlagents_envs.side_channel.side_channel_manager import SideChannelManager

        layout = (image_layout or os.environ.get(IMAGE_LAYOUT_VARIABLE, "")).lower()
        if layout not in ("", "hwc", "chw"):
            raise UnityEnvironmentException(f"The image layout is {layout!r}, but must be 'hwc' or 'chw'.")
        if base_port is None:
            base_port = self.DEFAULT_EDITOR_PORT if file_name is None else self.BASE_ENVIRONMENT_PORT
        self._side_channel_manager = SideChannelManager(side_channels)
        self.port = self._port = base_port + worker_id
        headless = no_graphics or (no_graphics_monitor and worker_id != 0)
        game = open_game(
            file_name,
            worker_id,
            base_port,
            seed,
            headless,
            timeout_wait,
            additional_args,
            docker_training,
            log_folder,
            num_areas,
        )
        self._play = Play(game, self._side_channel_manager, layout or None)
        self._loaded = True

    def reset(self) -> None:
        self._open_play().advance(reset=True)

    def step(self) -> None:
        """The first step of all is a reset. Behaviors that were given no actions get zeros."""
        self._open_play().advance(reset=False)

    def close(self) -> None:
        play, self._loaded = self._open_play(), False
        play.game.close()

    @property
    def behavior_specs(self) -> Mapping[str, BehaviorSpec]:
        return BehaviorMapping(self._play.specs)

    def get_steps(self, behavior_name: str) -> tuple[DecisionSteps, TerminalSteps]:
        return self._play.team(behavior_name).steps()

    def set_actions(self, behavior_name: str, action: Any) -> None:
        self._play.team(behavior_name).set_actions(action)

    def set_action_for_agent(self, behavior_name: str, agent_id: int, action: Any) -> None:
        self._play.team(behavior_name).set_action(agent_id, action)

    def get_agent_groups(self) -> list[str]:
        return list(self._play.specs)

    def get_agent_group_spec(self, agent_group: str) -> BehaviorSpec:
        return self._play.team(agent_group).view.spec

    def get_step_result(self, agent_group: str) -> BatchedStepResult:
        """After this, `set_actions` takes a row for each agent here, finished or not."""
        return self._play.team(agent_group).batched()

    def _open_play(self) -> Play:
        if not self._loaded:
            raise UnityEnvironmentException("This environment has been closed.")
        return self._play
