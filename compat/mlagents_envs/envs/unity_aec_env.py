"""Any `BaseEnv` as a PettingZoo environment of turns, with the four-value protocol."""

from typing import Any

from mlagents_envs.envs.unity_pettingzoo_base_env import UnityPettingzooBaseEnv
from tf_trainers.installation import import_gym_extra

AECEnv: Any = import_gym_extra("pettingzoo").AECEnv


class UnityAECEnv(UnityPettingzooBaseEnv, AECEnv):
    """An agent that has ended one episode and begun the next gets a turn for each. The game steps after the last."""

    _position = 0

    @property
    def agents(self) -> list[str]:  # type: ignore[override]
        return sorted(self._current())

    @property
    def agent_selection(self) -> str:  # type: ignore[override]
        return self._turns[self._position].agent

    def reset(self) -> None:  # type: ignore[override]
        super().reset()
        self._position = 0

    def observe(self, agent_id: str) -> tuple[Any, ...]:  # type: ignore[override]
        return self._current()[agent_id][1:]

    def last(self, observe: bool = True) -> tuple[Any, ...]:  # type: ignore[override]
        _, observation, *rest = self._turns[self._position]
        return observation if observe else None, *rest

    def step(self, action: Any) -> None:
        turn = self._turns[self._position]
        if turn.done:
            del self._turns[self._position]
        else:
            self._act(turn.agent, action)
            self._position += 1
        if self._position == len(self._turns):
            self._position = 0
            self._advance()
