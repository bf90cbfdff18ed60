"""What `UnityEnv` and `UnityToGymWrapper` have in common."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlagents_envs.base_env import ActionSpec
from mlagents_envs.envs.gym_library import continuous_space, discrete_space, gym, spaces
from mlagents_envs.logging_util import get_logger

logger = get_logger(__name__)

GymStepResult = tuple[Any, Any, Any, dict[str, Any]]


class UnityGymException(gym.error.Error):
    """The game, or its use, does not fit the wrapper."""


class ActionFlattener:
    """Numbers every combination of the branches' choices, with the last branch changing fastest."""

    def __init__(self, branched_action_space: Sequence[int]) -> None:
        self.action_lookup = dict(enumerate(map(list, itertools.product(*map(range, branched_action_space)))))
        self.action_space = spaces.Discrete(len(self.action_lookup))

    def lookup_action(self, action: Any) -> list[int]:
        return self.action_lookup[np.asarray(action).item()]


class OldGymEnv(gym.Env):
    """`reset` gives only the observation, and `step` gives four values."""

    metadata = {"render.modes": ["rgb_array"], "render_modes": ["rgb_array"]}  # noqa: RUF012
    reward_range = (-np.inf, np.inf)
    name: str

    def __init__(self, unity_env: Any, uint8_visual: bool) -> None:
        self._env, self.uint8_visual = unity_env, uint8_visual
        self._flattener: ActionFlattener | None = None
        self.visual_obs: Any = None
        self.game_over = False

    # Subclasses in the wild set these under either name.
    action_space = property(lambda self: self._action_space, lambda self, new: setattr(self, "_action_space", new))
    observation_space = property(
        lambda self: self._observation_space, lambda self, new: setattr(self, "_observation_space", new)
    )

    def render(self, mode: str = "rgb_array") -> Any:
        return self.visual_obs

    def seed(self, seed: Any = None) -> None:
        logger.warning("A game takes its seed at launch, so %s was not seeded again.", self.name)

    def close(self) -> None:
        self._env.close()

    def _describe_actions(self, spec: ActionSpec, flatten_branched: bool) -> None:
        self.action_size = spec.continuous_size + spec.discrete_size
        if spec.is_continuous():
            self.action_space = continuous_space(spec.continuous_size)
        elif not spec.is_discrete():
            raise UnityGymException(
                "This wrapper takes either continuous or discrete actions. For both, use tf_trainers.gym.UnityEnv."
            )
        elif flatten_branched and spec.discrete_size > 1:
            self._flattener = ActionFlattener(spec.discrete_branches)
            self.action_space = self._flattener.action_space
        else:
            self.action_space = discrete_space(spec.discrete_branches)

    def _image_space(self, shape: Sequence[int]) -> Any:
        return spaces.Box(0, 255, shape, np.uint8) if self.uint8_visual else spaces.Box(0, 1, shape, np.float32)

    def _image(self, pixels: np.ndarray) -> np.ndarray:
        return np.rint(255 * pixels).astype(np.uint8) if self.uint8_visual else pixels.astype(np.float32, copy=False)
