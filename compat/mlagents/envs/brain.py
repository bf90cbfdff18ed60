"""What the brain API says about a brain, and about its agents after a step."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class CameraResolution(NamedTuple):
    """Also readable by key, as the dict that it was up to 0.10."""

    height: int
    width: int
    num_channels: int

    @property
    def gray_scale(self) -> bool:
        return self.num_channels == 1

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return {"height": self.height, "width": self.width, "blackAndWhite": self.gray_scale}[key]
        return tuple(self)[key]


class BrainParameters:
    def __init__(
        self,
        brain_name: str,
        vector_observation_space_size: int,
        num_stacked_vector_observations: int = 1,
        camera_resolutions: Sequence[CameraResolution | Mapping[str, Any]] = (),
        vector_action_space_size: Any = (),
        vector_action_descriptions: Sequence[str] = (),
        vector_action_space_type: int = 0,
    ) -> None:
        self.brain_name = brain_name
        self.vector_observation_space_type = "continuous"
        self.vector_observation_space_size = vector_observation_space_size  # Of one frame of the stack.
        self.num_stacked_vector_observations = num_stacked_vector_observations
        self.camera_resolutions = list(camera_resolutions)
        self.number_visual_observations = len(camera_resolutions)
        self.vector_action_space_size = vector_action_space_size
        self.vector_action_descriptions = list(vector_action_descriptions)
        self.vector_action_space_type = "continuous" if vector_action_space_type else "discrete"

    def __str__(self) -> str:
        return "\n        ".join(
            [
                f"Unity brain name: {self.brain_name}",
                f"Number of Visual Observations (per agent): {self.number_visual_observations}",
                f"Vector Observation space type: {self.vector_observation_space_type}",
                f"Vector Observation space size (per agent): {self.vector_observation_space_size}",
                f"Number of stacked Vector Observation: {self.num_stacked_vector_observations}",
                f"Vector Action space type: {self.vector_action_space_type}",
                f"Vector Action space size (per agent): {self.vector_action_space_size}",
                f"Vector Action descriptions: {', '.join(self.vector_action_descriptions)}",
            ]
        )


class BrainInfo:
    """Each attribute has a row per agent. In `action_masks`, 1 means allowed."""

    def __init__(
        self,
        visual_observation: Any,
        vector_observation: Any,
        text_observations: Any = None,
        memory: Any = None,
        reward: Any = None,
        agents: Any = None,
        local_done: Any = None,
        vector_action: Any = None,
        text_action: Any = None,
        max_reached: Any = None,
        action_mask: Any = None,
        custom_observations: Any = None,
    ) -> None:
        self.visual_observations, self.vector_observations = visual_observation, vector_observation
        self.text_observations, self.custom_observations = text_observations, custom_observations
        self.agents, self.rewards, self.local_done, self.max_reached = agents, reward, local_done, max_reached
        self.previous_vector_actions, self.previous_text_actions = vector_action, text_action
        self.memories, self.action_masks = memory, action_mask


AllBrainInfo = dict[str, BrainInfo]
