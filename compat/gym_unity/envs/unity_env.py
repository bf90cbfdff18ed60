"""The wrapper of releases up to 0.15, which launches the game itself."""

import os
from typing import Any

import numpy as np

from mlagents.envs import BrainInfo, UnityEnvironment
from mlagents_envs.base_env import ActionSpec, BatchedStepResult
from mlagents_envs.envs.gym_library import unbounded_space
from mlagents_envs.envs.old_gym_env import ActionFlattener, GymStepResult, OldGymEnv, UnityGymException

__all__ = ["ActionFlattener", "UnityEnv", "UnityGymException"]


class UnityEnv(OldGymEnv):
    """With `multiagent`, actions, observations, rewards and dones are lists."""

    def __init__(
        self,
        environment_filename: str | os.PathLike[str] | None = None,
        worker_id: int = 0,
        use_visual: bool = False,
        uint8_visual: bool = False,
        multiagent: bool = False,
        flatten_branched: bool = False,
        no_graphics: bool = False,
        allow_multiple_visual_obs: bool = False,
    ) -> None:
        super().__init__(UnityEnvironment(environment_filename, worker_id, no_graphics=no_graphics), uint8_visual)
        self.use_visual, self._multiagent, self._all_cameras = use_visual, multiagent, allow_multiple_visual_obs
        try:
            self._describe(flatten_branched)
        except UnityGymException:
            self.close()
            raise

    def reset(self) -> Any:
        self.game_over = False
        return self._result(self._env.reset()[self.brain_name])[0]

    def step(self, action: Any) -> GymStepResult:
        if self._multiagent and (not isinstance(action, list) or len(action) != self.number_agents):
            raise UnityGymException(f"With multiagent=True, give a list of {self.number_agents} actions.")
        actions = action if self._multiagent else [action]
        if self._flattener:
            actions = [self._flattener.lookup_action(choice) for choice in actions]
        info = self._env.step(actions)[self.brain_name]
        self.game_over = all(info.local_done)
        return self._result(info)

    def get_action_meanings(self) -> list[str]:
        return self.action_meanings

    def _describe(self, flatten_branched: bool) -> None:
        if self._env.number_external_brains != 1:
            raise UnityGymException(
                f"The game has {self._env.number_external_brains} brains, but this wrapper takes one. "
                "Use tf_trainers.gym."
            )
        ((self.brain_name, brain),) = self._env.external_brains.items()
        self.name, self.action_meanings = self.brain_name, brain.vector_action_descriptions
        info = self._env.reset()[self.brain_name]
        self.number_agents = len(info.agents)
        if self._multiagent != (self.number_agents > 1):
            raise UnityGymException(
                f"The game has {self.number_agents} agents, so it needs multiagent={not self._multiagent}."
            )
        sizes = brain.vector_action_space_size
        is_discrete = brain.vector_action_space_type == "discrete"
        self._describe_actions(ActionSpec(0, sizes) if is_discrete else ActionSpec(sizes[0], ()), flatten_branched)
        if not self.use_visual:
            self.observation_space = unbounded_space(info.vector_observations.shape[1:])
        elif brain.camera_resolutions:
            self.observation_space = self._image_space(tuple(brain.camera_resolutions[0]))
        else:
            raise UnityGymException(f"use_visual is set, but brain {self.brain_name} has no camera.")

    def _result(self, info: BrainInfo) -> GymStepResult:
        if len(info.agents) != self.number_agents:
            raise UnityGymException(f"The game went from {self.number_agents} agents to {len(info.agents)}.")
        pick: Any = slice(None) if self._multiagent else 0
        vectors = info.vector_observations.astype(np.float32)
        obs: Any = list(vectors) if self._multiagent else vectors[0]
        if self.use_visual:
            cameras = [self._image(pixels[pick]) for pixels in info.visual_observations]
            obs = self.visual_obs = (
                cameras if self._all_cameras else list(cameras[0]) if self._multiagent else cameras[0]
            )
        reward, done, max_step, agents = map(np.array, (info.rewards, info.local_done, info.max_reached, info.agents))
        batched = BatchedStepResult([*info.visual_observations, vectors], reward, done, max_step, agents, None)
        details = {"text_observation": info.text_observations[pick], "brain_info": info, "batched_step_result": batched}
        return obs, info.rewards[pick], info.local_done[pick], details
