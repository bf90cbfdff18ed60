"""Sorts a behavior's records into endings and decisions, however its era marks the end of an episode.

An ending is passed on only for an agent that has decided since its last one.
"""

from typing import NamedTuple

import numpy as np

from tf_trainers.errors import GameError
from tf_trainers.games import Records
from tf_trainers.unity.records import SentRecords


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

    def split(self, batch: SentRecords) -> Split:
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

    # A destroyed agent just vanishes, and cannot be told from one that decides rarely. So the agents that were silent
    # for a span of this many messages are ended only once they are many, and outnumber the others.
    _SPAN = 2000
    _MOST_SILENT = 100
    _SWEEPS = 20  # In a span. Ending a few agents at a time keeps memory level.

    def __init__(self) -> None:
        # The batch that holds each agent's last observation: since the last sweep, and from before it.
        self._recent: dict[int, Records] = {}
        self._older: dict[int, Records] = {}
        self._last_swept: dict[int, int] = {}  # For the older ones, the message count when they became so.
        self._messages = 0

    def forget(self) -> None:
        self._recent, self._older, self._last_swept = {}, {}, {}

    def split(self, batch: SentRecords) -> Split:
        records, endings = batch.records, None
        ids = records.agent_id.tolist()
        latest = dict.fromkeys(ids, records)
        if len(latest) != len(ids):
            raise GameError("The game sent two records for one agent in one message, which its protocol forbids.")
        if np.count_nonzero(batch.done):
            done = batch.done.nonzero()[0].tolist()
            endings = _take(records, [row for row in done if ids[row] in self._recent or ids[row] in self._older])
            records = records._replace(reward=np.where(batch.done, np.float32(0), records.reward))
        if endings:
            endings = self._with_previous_observations(endings)
        self._recent.update(latest)
        self._messages += 1
        if self._messages % self._sweep_interval == 0 and (vanished := self._sweep()):
            endings = _joined([endings, *vanished] if endings else vanished)
        return Split(endings, records, len(ids))

    @property
    def _sweep_interval(self) -> int:
        return max(self._SPAN // self._SWEEPS, 1)

    def _sweep(self) -> list[Records]:
        """Returns an interruption for each agent that is given up."""
        heard, self._recent = self._recent, {}
        self._older |= heard
        self._last_swept |= dict.fromkeys(heard, self._messages)
        silent = []
        for agent, then in self._last_swept.items():
            if self._messages - then == self._sweep_interval:
                self._older[agent] = _alone(self._older[agent], agent)
            if self._messages - then >= self._SPAN:
                silent.append(agent)
        if len(silent) <= max(self._MOST_SILENT, len(heard)):
            return []
        for agent in silent:
            del self._last_swept[agent]
        no_reward, interrupted = np.zeros(1, np.float32), np.ones(1, bool)
        return [self._older.pop(agent)._replace(reward=no_reward, interrupted=interrupted) for agent in silent]

    def _with_previous_observations(self, endings: Records) -> Records:
        obs = tuple(sensor.copy() for sensor in endings.obs)
        for row, agent in enumerate(endings.agent_id.tolist()):
            previous = self._recent.get(agent) or self._older[agent]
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


def _alone(records: Records, agent: int) -> Records:
    """A copy of one agent's row, which lets the rest of its batch go."""
    agent_id, obs, *others = records
    row = agent_id == agent
    return Records(agent_id[row], tuple(sensor[row] for sensor in obs), *(column[row] for column in others))


def _joined(parts: list[Records]) -> Records:
    agent_id, obs, *others = zip(*parts, strict=True)
    sensors = tuple(map(np.concatenate, zip(*obs, strict=True)))
    return Records(np.concatenate(agent_id), sensors, *map(np.concatenate, others))


def _carry_rewards(records: Records, moves: list[tuple[int, int]]) -> Records:
    """Adds each dropped record's rewards to its agent's next record."""
    reward, group_reward = records.reward.copy(), records.group_reward.copy()
    for source, target in moves:
        reward[target] += reward[source]
        group_reward[target] += group_reward[source]
    return records._replace(reward=reward, group_reward=group_reward)
