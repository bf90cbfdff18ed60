"""Turns records, which arrive tick by tick for any subset of agents, into whole segments."""

import numpy as np

from tf_trainers.experience.batch import Agents, Batch, Choice
from tf_trainers.experience.slots import AgentSlots
from tf_trainers.experience.steps import Ending, Steps, map_columns, take
from tf_trainers.games import Records
from tf_trainers.specs import BehaviorSpec

# Episodes and segments are numbered from 1, so a new agent is known by its zeros.
AGENT = np.dtype([("episode", np.int64), ("segment", np.int64), ("length", np.int64)])
_TAKEN = -1


def endings_of(records: Records) -> np.ndarray:
    return np.where(records.interrupted, Ending.INTERRUPTED, Ending.DONE)


class Recorder:
    """Appends each tick to a tape in arrival order, and sorts rows into segments only when they are taken.

    A tick thus costs a few block copies, however ragged the agents are. On the tape a row holds the
    reward that arrived with its observation; `take` moves it back to the action that earned it.
    """

    def __init__(self, spec: BehaviorSpec, memory_size: int, time_horizon: int) -> None:
        self.finished_steps = 0  # The actions in segments that are closed and not yet taken.
        self.new_steps = 0  # All actions since the last `take`.
        self._time_horizon = time_horizon
        self._agents = AgentSlots(AGENT)
        self._tape = Steps.zeros(spec, 0, memory_size)
        self._segment = np.zeros(0, np.int64)  # Of each row on the tape, or _TAKEN.
        self._end = 0
        self._closed: list[np.ndarray] = []
        self._last_number = 0

    def record(self, batch: Batch, choice: Choice | None) -> None:
        if batch.endings:
            self._end_episodes(batch.endings)
        if batch.decisions and choice:
            self._add_decisions(batch.decisions, choice)

    def abandon(self, game: int) -> None:
        """Closes a game's open segments at their last observation, whose action will never be answered."""
        keys = self._agents.keys_in(game)
        slots = self._agents.find(keys)
        segments = self._agents.state["segment"][slots]
        newest_first = np.flatnonzero(np.isin(self._segment[: self._end], segments))[::-1]
        last_rows = newest_first[np.unique(self._segment[newest_first], return_index=True)[1]]
        self._tape.acted[last_rows] = False
        self._tape.ending[last_rows] = Ending.ABANDONED
        self._closed.append(segments)
        self.finished_steps += int(self._agents.state["length"][slots].sum()) - len(slots)
        self._agents.release(keys)

    def take(self) -> Steps:
        """Removes the closed segments, and returns them in the order in which they closed."""
        closed = np.concatenate([self._segment[:0], *self._closed])
        rows = np.flatnonzero(np.isin(self._segment[: self._end], closed))
        by_number = np.argsort(closed)
        turn = by_number[np.searchsorted(closed, self._segment[rows], sorter=by_number)]
        rows = rows[np.argsort(turn, kind="stable")]
        self._segment[rows] = _TAKEN
        self._closed.clear()
        self.finished_steps = self.new_steps = 0

        steps = self._tape.take(rows)
        for earned in (steps.reward, steps.group_reward):
            earned[:-1] = earned[1:]
        steps.done[:] = np.roll(steps.ending == Ending.DONE, -1)
        closing = np.flatnonzero(~steps.acted)
        for unused in (steps.reward, steps.group_reward, steps.continuous, steps.unsquashed, steps.discrete):
            unused[closing] = 0
        steps.log_prob[closing] = steps.memory[closing] = 0
        steps.allowed[closing] = True
        return steps

    def _end_episodes(self, endings: Agents) -> None:
        slots = self._agents.find(endings.keys)
        records = endings.records
        # A game may report the end of an agent that never asked for a decision.
        started = self._agents.state["length"][slots] > 0
        if not started.all():
            slots, records = slots[started], take(records, np.flatnonzero(started))
        self._close(slots, records, endings_of(records))
        self._agents.release(endings.keys)

    def _add_decisions(self, decisions: Agents, choice: Choice) -> None:
        slots = self._agents.find(decisions.keys)
        state, records = self._agents.state, decisions.records
        length = state["length"][slots]
        if length.max() >= self._time_horizon:
            full = np.flatnonzero(length >= self._time_horizon)
            self._close(slots[full], take(records, full), Ending.NONE)
            state["segment"][slots[full]] = self._new_numbers(len(full))
            length[full] = 0
        if not length.all():
            new = slots[state["episode"][slots] == 0]
            state["episode"][new] = state["segment"][new] = self._new_numbers(len(new))
        state["length"][slots] = length + 1
        self.new_steps += len(slots)

        rows = self._append(slots, records, acted=True, ending=Ending.NONE)
        tape = self._tape
        tape.allowed[rows] = records.allowed
        tape.continuous[rows] = choice.continuous
        tape.unsquashed[rows] = choice.unsquashed
        tape.discrete[rows] = choice.discrete
        tape.log_prob[rows] = choice.log_prob
        tape.memory[rows] = choice.memory

    def _close(self, slots: np.ndarray, records: Records, ending: np.ndarray | Ending) -> None:
        self._append(slots, records, acted=False, ending=ending)
        self._closed.append(self._agents.state["segment"][slots])
        self.finished_steps += int(self._agents.state["length"][slots].sum())

    def _append(self, slots: np.ndarray, records: Records, acted: bool, ending: np.ndarray | Ending) -> slice:
        if self._end + len(slots) > len(self._segment):
            self._make_room(len(slots))
        rows = slice(self._end, self._end + len(slots))
        self._end = rows.stop
        tape, state = self._tape, self._agents.state
        for column, obs in zip(tape.obs, records.obs, strict=True):
            column[rows] = obs
        tape.reward[rows] = records.reward
        tape.group_reward[rows] = records.group_reward
        tape.acted[rows] = acted
        tape.ending[rows] = ending
        tape.episode[rows] = state["episode"][slots]
        self._segment[rows] = state["segment"][slots]
        return rows

    def _make_room(self, rows: int) -> None:
        """Drops the rows that were taken, and leaves as much room as is in use, so copying stays linear."""
        kept = np.flatnonzero(self._segment[: self._end] != _TAKEN)
        size = max(len(self._segment), 2 * (len(kept) + rows))

        def compact(column: np.ndarray) -> np.ndarray:
            target = column if len(column) == size else np.zeros((size, *column.shape[1:]), column.dtype)
            target[: len(kept)] = column[kept]
            return target

        self._tape, self._segment = map_columns(compact, (self._tape, self._segment))
        self._end = len(kept)

    def _new_numbers(self, count: int) -> np.ndarray:
        self._last_number += count
        return np.arange(self._last_number - count, self._last_number) + 1
