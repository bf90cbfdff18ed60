"""A game seen as fixed rows of agents that all step at once, which is what most RL libraries expect.

A round lasts until some agent asks for a decision. No action is ever repeated or applied late: an agent that did not
ask keeps its last observation, and what it is given is dropped.
"""

from collections.abc import Mapping

import numpy as np

from tf_trainers.games import Actions, Records
from tf_trainers.specs import BehaviorId, BehaviorSpec
from tf_trainers.unity.conversation import Step
from tf_trainers.unity.single import SingleGame


class Rows:
    """One team's agents. A new agent takes over the row of one whose episode has ended.

    The arrays are overwritten in the next round.
    """

    def __init__(self, spec: BehaviorSpec) -> None:
        self.spec = spec
        self.agent_id = np.zeros(0, np.int32)
        # After an ending, already the first observation of the next episode, if that has begun.
        self.obs: list[np.ndarray] = [np.zeros((0, *sensor.shape), sensor.dtype) for sensor in spec.sensors]
        self.final_obs: dict[int, list[np.ndarray]] = {}  # By row, for the episodes that ended in this round.
        self.reward = np.zeros(0)  # The agent's own plus its group's.
        self.ended = np.zeros(0, bool)
        self.interrupted = np.zeros(0, bool)
        self.allowed = np.zeros((0, spec.actions.choices), bool)
        self.playing = np.zeros(0, bool)
        self.deciding: list[int] = []  # The rows that wait for an action, in the game's order.
        self._early_reward = np.zeros(0)  # Of an episode that began in the round in which the last one ended.
        self._row_of: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self.agent_id)

    @property
    def terminated(self) -> np.ndarray:
        return self.ended & ~self.interrupted

    def begin_round(self) -> None:
        self.reward, self._early_reward = self._early_reward, np.zeros(len(self))
        self.ended[:] = self.interrupted[:] = False
        self.deciding, self.final_obs = [], {}

    def forget_episodes(self) -> None:
        self.playing[:] = False
        self._early_reward[:] = 0

    def add_endings(self, endings: Records) -> None:
        rows = self._seat(endings.agent_id.tolist())
        self._observe(rows, endings)
        self.reward[rows] += endings.reward + endings.group_reward
        self.ended[rows], self.interrupted[rows], self.playing[rows] = True, endings.interrupted, False
        for index, row in enumerate(rows):
            self.final_obs[row] = [sensor[index] for sensor in endings.obs]

    def add_decisions(self, decisions: Records) -> None:
        self.deciding = self._seat(decisions.agent_id.tolist())
        rows = np.array(self.deciding)
        self._observe(rows, decisions)
        reward, restarted = decisions.reward + decisions.group_reward, self.ended[rows]
        self._early_reward[rows] = np.where(restarted, reward, 0)
        self.reward[rows] += np.where(restarted, 0, reward)
        self.allowed[rows], self.playing[rows] = decisions.allowed, True

    def _observe(self, rows: list[int] | np.ndarray, records: Records) -> None:
        for kept, sent in zip(self.obs, records.obs, strict=True):
            kept[rows] = sent

    def _seat(self, agents: list[int]) -> list[int]:
        if newcomers := [agent for agent in agents if agent not in self._row_of]:
            free = np.flatnonzero(~self.playing & ~np.isin(self.agent_id, agents)).tolist()[: len(newcomers)]
            for row in free:
                del self._row_of[int(self.agent_id[row])]
            missing = len(newcomers) - len(free)
            free += range(len(self), len(self) + missing)
            if missing:
                self._grow(missing)
            self.agent_id[free] = newcomers
            self._row_of.update(zip(newcomers, free, strict=True))
        return [self._row_of[agent] for agent in agents]

    def _grow(self, count: int) -> None:
        def longer(column: np.ndarray) -> np.ndarray:
            return np.concatenate([column, np.zeros((count, *column.shape[1:]), column.dtype)])

        self.obs = [longer(sensor) for sensor in self.obs]
        for name in "agent_id", "reward", "ended", "interrupted", "allowed", "playing", "_early_reward":
            setattr(self, name, longer(getattr(self, name)))


class Lockstep:
    def __init__(self, game: SingleGame) -> None:
        self.game = game
        self.teams: dict[BehaviorId, Rows] = {}
        self.watched: BehaviorId | None = None  # If set, only its decisions end a round; other teams get zeros.

    def reset(self) -> None:
        for rows in self.teams.values():
            rows.forget_episodes()
        self._play_round(self.game.reset())

    def step(self, actions: Mapping[BehaviorId, Actions]) -> None:
        """`actions` have one row for each of their team's rows."""
        wanted = {}
        for team, (continuous, discrete) in actions.items():
            deciding = self.teams[team].deciding
            wanted[team] = Actions(continuous[deciding], discrete[deciding])
        self._play_round(self.game.step(wanted))

    def _play_round(self, step: Step) -> None:
        for rows in self.teams.values():
            rows.begin_round()
        while not self._note(step):
            step = self.game.step({})

    def _note(self, step: Step) -> bool:
        """Returns whether the round is over."""
        over = False
        for team, (spec, endings, decisions) in step.reports.items():
            if team not in self.teams:
                self.teams[team] = Rows(spec)
            if endings:
                self.teams[team].add_endings(endings)
            if decisions:
                self.teams[team].add_decisions(decisions)
                over |= self.watched in (None, team)
        return over
