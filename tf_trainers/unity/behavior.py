"""One team of one behavior in one game: its records in, its actions out."""

import numpy as np

from tf_trainers.errors import GameError
from tf_trainers.games import Actions, Records, Report
from tf_trainers.specs import BehaviorId
from tf_trainers.unity.actions import ActionWriter
from tf_trainers.unity.brains import Brain
from tf_trainers.unity.episodes import DoneFlags, Split, TerminalRecords
from tf_trainers.unity.eras import Era
from tf_trainers.unity.records import RecordReader
from tf_trainers.unity.schema import delimited


class Behavior:
    def __init__(self, brain: Brain, reader: RecordReader, era: Era) -> None:
        self.id = BehaviorId.parse(brain.name)
        self.brain = brain
        self.reader = reader
        self.episodes = TerminalRecords(era.terminals_take_actions) if era.has_terminal_records else DoneFlags()
        self._writer = ActionWriter(brain.actions, era.has_typed_actions)
        self._name_field = delimited(1, brain.name.encode())
        self._branch_starts = np.array([start for start, _ in brain.actions.branch_bounds], np.intp)

    def report(self, split: Split) -> Report:
        if split.decisions and self.brain.actions.branches:
            self._check_masks(split.decisions)
        return Report(self.reader.spec, split.endings, split.decisions)

    def answer(self, split: Split, actions: Actions | None) -> bytes:
        """This behavior's entry in a command. Without `actions`, every agent gets zeros."""
        if actions is None or split.decisions is None:
            encoded = self._writer.placeholders(split.slot_count)
        else:
            encoded = self._writer.write(actions, split.slot_count, split.slots)
        return delimited(1, self._name_field + delimited(2, encoded))

    def _check_masks(self, decisions: Records) -> None:
        if np.count_nonzero(decisions.allowed) == decisions.allowed.size:
            return
        possible = np.logical_or.reduceat(decisions.allowed, self._branch_starts, axis=1)
        if np.count_nonzero(possible) < possible.size:
            row, branch = np.argwhere(~possible)[0]
            raise GameError(
                f"Agent {decisions.agent_id[row]} of behavior {self.brain.name!r} masked every action of branch "
                f"{branch}. Leave one allowed, such as an action that does nothing."
            )
