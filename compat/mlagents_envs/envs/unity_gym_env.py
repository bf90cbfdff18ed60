"""One agent of any `BaseEnv`, as an environment of the old gym protocol."""

from typing import Any

import numpy as np

from mlagents_envs.base_env import ActionTuple, BaseEnv, DecisionSteps, TerminalSteps
from mlagents_envs.envs.gym_library import spaces, unbounded_space
from mlagents_envs.envs.old_gym_env import ActionFlattener, GymStepResult, OldGymEnv, UnityGymException, logger

__all__ = ["ActionFlattener", "GymStepResult", "UnityGymException", "UnityToGymWrapper"]


class UnityToGymWrapper(OldGymEnv):
    def __init__(
        self,
        unity_env: BaseEnv,
        uint8_visual: bool = False,
        flatten_branched: bool = False,
        allow_multiple_obs: bool = False,
        action_space_seed: int | None = None,
        *,
        use_visual: bool | None = None,
        allow_multiple_visual_obs: bool | None = None,
    ) -> None:
        """Either of the last two selects the rule of 0.16: vectors alone, or with `use_visual` images alone."""
        super().__init__(unity_env, uint8_visual)
        unity_env.reset()
        while not unity_env.behavior_specs:
            unity_env.step()
        if len(unity_env.behavior_specs) > 1:
            raise UnityGymException(
                f"The game has the behaviors {', '.join(unity_env.behavior_specs)}, but this wrapper takes one. "
                "Use tf_trainers.gym."
            )
        ((self.name, self.group_spec),) = unity_env.behavior_specs.items()
        self._await_agent()
        self._describe_actions(self.group_spec.action_spec, flatten_branched)
        if action_space_seed is not None:
            self.action_space.seed(action_space_seed)

        shapes = self.group_spec.observation_shapes
        self._cameras = [number for number, shape in enumerate(shapes) if len(shape) == 3]
        self._vectors = [number for number, shape in enumerate(shapes) if len(shape) == 1 and shape[0]]
        self._shown_cameras, self._as_list = self._cameras, allow_multiple_obs
        if use_visual:
            self._vectors, self._as_list = [], bool(allow_multiple_visual_obs)
        elif use_visual is not None or allow_multiple_visual_obs is not None:
            self._shown_cameras = []
        parts = [self._image_space(shapes[number]) for number in self._shown_cameras]
        if self._vectors:
            parts.append(unbounded_space([sum(shapes[number][0] for number in self._vectors)]))
        if not parts:
            raise UnityGymException(f"Behavior {self.name} has no {'camera' if use_visual else 'observation'} to show.")
        if len(parts) > 1 and not self._as_list:
            logger.warning("Only the first camera is observed. For all sensors, pass allow_multiple_obs=True.")
        self.observation_space = spaces.Tuple(parts) if self._as_list else parts[0]

    def reset(self) -> Any:
        self._env.reset()
        self.game_over = False
        return self._observe(self._await_agent())

    def step(self, action: Any) -> GymStepResult:
        if self.game_over:
            raise UnityGymException("The episode is over. Call reset().")
        row = np.reshape(self._flattener.lookup_action(action) if self._flattener else action, (1, self.action_size))
        is_discrete = self.group_spec.action_spec.is_discrete()
        self._env.set_actions(self.name, ActionTuple(discrete=row) if is_discrete else ActionTuple(row))
        self._env.step()
        steps = self._await_agent(may_end=True)
        self.game_over = isinstance(steps, TerminalSteps)
        return self._observe(steps), float(steps.reward[0]), self.game_over, {"step": steps}

    def _await_agent(self, may_end: bool = False) -> DecisionSteps | TerminalSteps:
        while True:
            decisions, endings = self._env.get_steps(self.name)
            if (agents := max(len(decisions), len(endings))) > 1:
                raise UnityGymException(
                    f"The game has {agents} agents, but this wrapper takes one. Use tf_trainers.gym.UnityVectorEnv."
                )
            if steps := (may_end and endings) or decisions:
                return steps
            self._env.step()

    def _observe(self, steps: DecisionSteps | TerminalSteps) -> Any:
        images = [self._image(steps.obs[number][0]) for number in self._cameras]
        self.visual_obs = images[0] if images else None
        parts = images if self._shown_cameras else []
        if self._vectors:
            parts.append(np.concatenate([steps.obs[number][0] for number in self._vectors], dtype=np.float32))
        return parts if self._as_list else parts[0]
