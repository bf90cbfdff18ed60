"""Recording what each agent's groupmates saw, did and earned."""

import numpy as np

from tf_trainers.experience.batch import Agents, Batch, Choice
from tf_trainers.experience.recorder import AGENT, Recorder, endings_of
from tf_trainers.experience.slots import AgentSlots, agent_keys, game_of
from tf_trainers.experience.steps import Ending, Mates, Steps, concatenate, take
from tf_trainers.games import Records
from tf_trainers.specs import BehaviorSpec


class GroupRecorder(Recorder):
    """Fills `Steps.mates`. A mate that did not decide in the same tick appears with its latest decision.

    An agent whose group plays on without it has fallen. Its last segment stays open until the group is next
    heard from, so that the closing row shows what came of the agent's last action.
    """

    def __init__(self, spec: BehaviorSpec, memory_size: int, time_horizon: int) -> None:
        super().__init__(spec, memory_size, time_horizon)
        self._tape = self._tape._replace(mates=Mates.zeros(spec, 0, width=1))
        self._sensors = [f"obs_{number}" for number in range(len(spec.sensors))]
        member = [
            ("group", np.int64),  # Unique among all games, and 0 for none.
            ("fallen", np.bool_),
            ("mates_reward", np.float32),  # Since the agent's last row.
            ("unsquashed", np.float32, (spec.actions.continuous,)),
            ("discrete", np.int32, (len(spec.actions.branches),)),
            *((name, sensor.dtype, sensor.shape) for name, sensor in zip(self._sensors, spec.sensors, strict=True)),
        ]
        self._agents = AgentSlots(np.dtype([*AGENT.descr, *member]))
        self._fallen: Agents | None = None  # Their last records, under keys that no game uses.
        self._last_line_up: tuple[bytes, ...] = ()

    @property
    def width(self) -> int:
        """How many mates a row has room for. It only grows."""
        return self._tape.mates.width

    def abandon(self, game: int) -> None:
        if self._fallen:
            groups = self._agents.state["group"][self._agents.find(self._fallen.keys)]
            groups = groups[[game_of(group) == game for group in groups.tolist()]]
            self._close_fallen(groups, None)
        super().abandon(game)

    def take(self) -> Steps:
        steps = super().take()
        steps.mates.reward[:-1] = steps.mates.reward[1:]
        steps.mates.reward[~steps.acted] = 0
        return steps

    def record(self, batch: Batch, choice: Choice | None) -> None:
        if batch.endings:
            self._end_episodes(batch.endings)
        if not (batch.decisions and choice):
            return
        keys, records = batch.decisions
        slots = self._agents.find(keys)
        state = self._agents.state
        started = state["length"][slots] > 0
        groups = np.where(records.group_id, agent_keys(game_of(keys), records.group_id), 0)
        state["group"][slots] = groups
        state["unsquashed"][slots], state["discrete"][slots] = choice.unsquashed, choice.discrete
        self._hear(slots, records, records.reward * started)
        self._add_decisions(batch.decisions, choice)
        self._close_fallen(groups[started], records.group_reward[started])

    def _end_episodes(self, endings: Agents) -> None:
        slots = self._agents.find(endings.keys)
        state = self._agents.state
        started = np.flatnonzero(state["length"][slots] > 0)
        slots, records = slots[started], take(endings.records, started)
        self._hear(slots, records, records.reward)
        groups, staying = state["group"][slots], self._is_playing()
        staying[slots] = False
        falls = np.isin(groups, state["group"][staying])
        if falls.any():
            self._hold(slots[falls], take(records, np.flatnonzero(falls)))
        slots, records, groups = take((slots, records, groups), np.flatnonzero(~falls))
        self._close_fallen(groups, records.group_reward, ~records.interrupted)
        self._close(slots, records, endings_of(records))
        self._tape.mates.over[self._end - len(slots) : self._end] = ~records.interrupted
        self._agents.release(endings.keys)

    def _hear(self, slots: np.ndarray, records: Records, reward: np.ndarray) -> None:
        """Notes these agents' observations, and passes their own rewards on to their mates."""
        state = self._agents.state
        for name, obs in zip(self._sensors, records.obs, strict=True):
            state[name][slots] = obs
        if reward.any():
            _, group = np.unique(state["group"], return_inverse=True)
            earned = np.bincount(group[slots], reward, len(group))[group]
            earned[slots] -= reward
            state["mates_reward"] += np.where(state["group"], earned, 0)

    def _hold(self, slots: np.ndarray, records: Records) -> None:
        """Moves agents that fell to slots of their own, since their ids may start a new episode at once."""
        fallen = Agents(-self._agents.state["episode"][slots], records)
        held = self._agents.find(fallen.keys)
        state = self._agents.state
        state[held] = state[slots]
        state["fallen"][held], state["group"][slots] = True, 0
        self._fallen = concatenate([self._fallen, fallen]) if self._fallen else fallen

    def _close_fallen(self, groups: np.ndarray, paid: np.ndarray | None, over: np.ndarray | None = None) -> None:
        """Closes the fallen of these groups. For each entry: its group reward, and whether its episode truly ended."""
        if not self._fallen:
            return
        slots = self._agents.find(self._fallen.keys)
        state = self._agents.state
        matches = state["group"][slots, None] == groups
        is_due = matches.any(axis=1)
        if not is_due.any():
            return
        keys, records = take(self._fallen, np.flatnonzero(is_due))
        slots, survivor = slots[is_due], matches[is_due].argmax(axis=1)
        if paid is not None:  # What the group was paid after the agent had left it.
            state["mates_reward"][slots] += paid[survivor] - records.group_reward
        self._close(slots, records, endings_of(records))
        if over is not None:
            self._tape.mates.over[self._end - len(slots) : self._end] = over[survivor]
        self._agents.release(keys)
        self._fallen = None if is_due.all() else take(self._fallen, np.flatnonzero(~is_due))

    def _append(self, slots: np.ndarray, records: Records, acted: bool, ending: np.ndarray | Ending) -> slice:
        rows = super()._append(slots, records, acted, ending)
        state = self._agents.state
        # In most games the same agents decide in the same groups at every step.
        if (line_up := (slots.tobytes(), state["group"].tobytes(), state["fallen"].tobytes())) != self._last_line_up:
            self._last_line_up, self._last_mates = line_up, self._mates_of(slots)
        columns, (mates, present) = self._tape.mates, self._last_mates
        for column, name in zip(columns.obs, self._sensors, strict=True):
            column[rows] = state[name][mates]
        columns.unsquashed[rows], columns.discrete[rows] = state["unsquashed"][mates], state["discrete"][mates]
        columns.present[rows], columns.fallen[rows], columns.over[rows] = present, state["fallen"][slots], False
        columns.reward[rows] = state["mates_reward"][slots]
        state["mates_reward"][slots] = 0
        return rows

    def _mates_of(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slots of each agent's mates [N, width], and which of those entries are real. It widens the tape."""
        state, is_playing = self._agents.state, self._is_playing()
        playing = np.flatnonzero(is_playing)
        playing = playing[np.argsort(state["group"][playing], kind="stable")]
        groups, wanted = state["group"][playing], state["group"][slots]
        first = np.searchsorted(groups, wanted)
        count = np.searchsorted(groups, wanted, "right") - first - is_playing[slots]
        if (most := int(count.max(initial=0))) > self.width:
            self._tape = self._tape._replace(mates=self._tape.mates.widened(_padded_width(most)))
        places = np.arange(self.width)
        own_place = np.full(len(state), len(state))
        own_place[playing] = np.arange(len(playing))
        entries = first[:, None] + places
        entries += entries >= own_place[slots, None]
        present = places < count[:, None]
        return np.where(present, np.append(playing, 0).take(entries, mode="clip"), slots[:, None]), present

    def _is_playing(self) -> np.ndarray:
        """For each slot, whether it holds a living member of a group."""
        return (self._agents.state["group"] != 0) & ~self._agents.state["fallen"]


def _padded_width(mates: int) -> int:
    """1, 2, 3, 4, 6, 8, 12, 16 and so on, because the critic is compiled anew for each width."""
    step = 1 << max(mates.bit_length() - 2, 0)
    return -(-mates // step) * step
