"""Any `BaseEnv` as a PettingZoo parallel environment, with the four-value protocol."""

from collections.abc import Mapping
from typing import Any

from mlagents_envs.envs.unity_pettingzoo_base_env import UnityPettingzooBaseEnv
from tf_trainers.installation import import_gym_extra

ParallelEnv: Any = import_gym_extra("pettingzoo").ParallelEnv


class UnityParallelEnv(UnityPettingzooBaseEnv, ParallelEnv):
    """An agent that has ended one episode and begun the next is done, with the new episode's observation."""

    @property
    def agents(self) -> list[str]:  # type: ignore[override]
        return sorted(turn.agent for turn in self._turns if not turn.done)

    def reset(self) -> dict[str, Any]:  # type: ignore[override]
        super().reset()
        return self._observations()

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, ...]:  # type: ignore[override]
        for agent, action in actions.items():
            self._act(agent, action)
        self._advance()
        return self._observations(), self.rewards, self.dones, self.infos

    def _observations(self) -> dict[str, Any]:
        return {turn.agent: turn.observation for turn in self._turns}
