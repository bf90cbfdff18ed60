"""Sorts a behavior's records into endings and decisions, however its era marks the end of an episode.

An ending is passed on only for an agent that has decided since its last one.
"""

from typing import NamedTuple

import numpy as np

from tf_trainers.errors import GameError
from tf_trainers.games import Records
from tf_trainers.unity.records import Batch


class Split(NamedTuple):
    endings: Records | None
    decisions: Records | None
    slot_count: int  # How many actions the game expects. It matches them by position.
    slots: list[int] | None = None  # Each decision's position, if the others need placeholders.


class TerminalRecords:
    """From API-14 on: an episode ends with a record of its own."""

    def __init__(self, terminals_take_actions: bool) -> None:
        self._terminals_take_actions = terminals_take_actions
        self._playing: set[int] = set()

    def forget(self) -> None:
        self._playing.clear()

    def split(self, batch: Batch) -> Split:
        records, playing = batch.records, self._playing
        ids = records.agent_id.tolist()
        if not np.count_nonzero(batch.done) and len(distinct := set(ids)) == len(ids):
            playing |= distinct
            return Split(None, records, len(ids))

        done = batch.done.tolist()
        endings: list[int] = []
        decisions: dict[int, int] = {}
        overtaken: list[tuple[int, int]] = []
        for row, agent in enumerate(ids):
            if agent in decisions:  # The game will discard the action for that earlier decision.
                overtaken.append((decisions.pop(agent), row))
            if not done[row]:
                decisions[agent] = row
            elif agent in playing:
                playing.remove(agent)
                endings.append(row)
        playing.update(decisions)
        if overtaken:
            records = _carry_rewards(records, overtaken)

        rows = list(decisions.values())
        slots: list[int] | None
        if self._terminals_take_actions:
            slot_count, slots = len(ids), rows
        else:
            slot_count = done.count(False)
            slots = (np.cumsum(~batch.done)[rows] - 1).tolist() if overtaken else None
        return Split(_take(records, endings), _take(records, rows), slot_count, slots)


class DoneFlags:
    """Up to API-13: `done` and the last reward ride on the first observation of the next episode.

    The final observation is never sent, so the agent's previous one stands in for it.
    """

    # A destroyed agent just vanishes, so an observation is dropped after one to two spans of this many messages.
    _SPAN = 2000

    def __init__(self) -> None:
        self._playing: set[int] = set()
        self._recent: dict[int, Records] = {}  # The batch that holds each agent's last observation.
        self._older: dict[int, Records] = {}
        self._messages = 0

    def forget(self) -> None:
        self._playing, self._recent, self._older = set(), {}, {}

    def split(self, batch: Batch) -> Split:
        records, endings = batch.records, None
        ids = records.agent_id.tolist()
        latest = dict.fromkeys(ids, records)
        if len(latest) != len(ids):
            raise GameError("The game sent two records for one agent in one message, which its protocol forbids.")
        if np.count_nonzero(batch.done):
            endings = _take(records, [row for row in batch.done.nonzero()[0].tolist() if ids[row] in self._playing])
            records = records._replace(reward=np.where(batch.done, np.float32(0), records.reward))
        if endings:
            endings = self._with_previous_observations(endings)
        self._messages += 1
        if self._messages % self._SPAN == 0:
            self._older, self._recent = self._recent, {}
        self._recent.update(latest)
        self._playing.update(latest)
        return Split(endings, records, len(ids))

    def _with_previous_observations(self, endings: Records) -> Records:
        obs = tuple(sensor.copy() for sensor in endings.obs)
        for row, agent in enumerate(endings.agent_id.tolist()):
            if previous := self._recent.get(agent) or self._older.get(agent):
                source = (previous.agent_id == agent).argmax()
                for sensor, earlier in zip(obs, previous.obs, strict=True):
                    sensor[row] = earlier[source]
        return endings._replace(obs=obs)


def _take(records: Records, rows: list[int]) -> Records | None:
    """`rows` are in rising order."""
    if not rows:
        return None
    if len(rows) == len(records.agent_id):
        return records
    index = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] == len(rows) - 1 else np.array(rows)
    agent_id, obs, *others = records
    return Records(agent_id[index], tuple([sensor[index] for sensor in obs]), *[column[index] for column in others])


def _carry_rewards(records: Records, moves: list[tuple[int, int]]) -> Records:
    """Adds each dropped record's rewards to its agent's next record."""
    reward, group_reward = records.reward.copy(), records.group_reward.copy()
    for source, target in moves:
        reward[target] += reward[source]
        group_reward[target] += group_reward[source]
    return records._replace(reward=reward, group_reward=group_reward)
