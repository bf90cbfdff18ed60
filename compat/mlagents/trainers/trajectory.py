"""One agent's steps, one object each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mlagents.trainers.buffer import AgentBuffer
from mlagents_envs.old_names import with_old_names


@with_old_names
class AgentExperience(NamedTuple):
    obs: list[np.ndarray]
    reward: float
    done: bool
    action: np.ndarray
    action_probs: np.ndarray  # Logarithms: of each continuous action, or of every choice of every branch.
    action_pre: np.ndarray | None
    action_mask: Any  # Per branch, True where forbidden.
    prev_action: np.ndarray
    interrupted: bool
    memory: np.ndarray | None


class SplitObservations(NamedTuple):
    vector_observations: np.ndarray
    visual_observations: list[np.ndarray]

    @staticmethod
    def from_observations(obs: Sequence[np.ndarray], batched: bool | None = None) -> SplitObservations:
        """Joins the vectors, of one agent or of a batch. Buffer sensors stay apart, among the cameras.

        Without `batched`, the sensor of the lowest rank is taken for a vector or a camera.
        """
        if batched is None:
            batched = min((each.ndim for each in obs), default=1) % 2 == 0
        batch, rank = (obs[0].shape[:1], 2) if batched else ((), 1)
        vectors = [np.zeros((*batch, 0), np.float32), *(each for each in obs if each.ndim == rank)]
        return SplitObservations(np.concatenate(vectors, axis=-1), [each for each in obs if each.ndim > rank])


class ObsUtil:
    """The keys of 0.24 on, one for each sensor. Buffers of demonstrations have them."""

    @staticmethod
    def get_name_at(index: int) -> str:
        return f"obs_{index}"

    @staticmethod
    def from_buffer(batch: AgentBuffer, num_obs: int) -> list[Any]:
        return [batch[ObsUtil.get_name_at(index)] for index in range(num_obs)]


class ObsKeys(NamedTuple):
    """Where a buffer has the joined vectors, and how its cameras' keys start."""

    vector: str
    camera: str

    def fields(self, obs: Sequence[np.ndarray], batched: bool) -> dict[str, np.ndarray]:
        vector, cameras = SplitObservations.from_observations(obs, batched)
        return {self.vector: vector, **{f"{self.camera}{n}": camera for n, camera in enumerate(cameras)}}


OBS, NEXT_OBS = ObsKeys("vector_obs", "visual_obs"), ObsKeys("next_vector_in", "next_visual_obs")


@with_old_names
class Trajectory(NamedTuple):
    steps: list[AgentExperience]
    next_obs: list[np.ndarray]  # After the last step.
    agent_id: str
    behavior_id: str

    @property
    def done_reached(self) -> bool:
        return self.steps[-1].done

    @property
    def interrupted(self) -> bool:
        return self.steps[-1].interrupted

    def to_agentbuffer(self) -> AgentBuffer:
        buffer = AgentBuffer()
        mask = next((np.hstack(step.action_mask) for step in self.steps if step.action_mask is not None), None)
        for step, after in zip(self.steps, [*(step.obs for step in self.steps[1:]), self.next_obs], strict=True):
            entries: dict[str, Any] = OBS.fields(step.obs, batched=False) | NEXT_OBS.fields(after, batched=False)
            entries.update(
                memory=step.memory,
                masks=1.0,
                done=step.done,
                actions_pre=step.action_pre,
                actions=step.action,
                action_probs=step.action_probs,
                prev_action=step.prev_action,
                environment_rewards=step.reward,
            )
            for key, value in entries.items():
                if value is not None:
                    buffer[key].append(value)
            no_mask = np.zeros(np.shape(step.action_probs if mask is None else mask), np.float32)
            forbidden = no_mask if step.action_mask is None else np.hstack(step.action_mask)
            buffer["action_mask"].append(1 - forbidden, padding_value=1)
        return buffer
