"""Encodes a behavior's actions as one byte matrix, with a row for each AgentAction message."""

import numpy as np

from tf_trainers.games import Actions
from tf_trainers.specs import ActionSpec
from tf_trainers.unity.schema import delimited, varint

_VECTOR, _CONTINUOUS, _DISCRETE = 1, 6, 7  # Fields of AgentAction.
_INT32_DIGITS = 5


class ActionWriter:
    def __init__(self, spec: ActionSpec, typed: bool, digits: int = 0) -> None:
        """`typed` says that the game has a field for discrete actions, and does not read them as floats."""
        self._spec, self._typed = spec, typed
        # Protobuf reads a varint that is padded with zero groups, so every choice can take the same room.
        self._digits = digits or len(varint(max(spec.branches, default=1) - 1))
        branches = len(spec.branches)
        self._is_narrow = typed and branches > 0 and self._digits < _INT32_DIGITS
        floats = bytes(4 * (spec.continuous if typed else spec.continuous + branches))
        choices = (b"\x80" * (self._digits - 1) + b"\0") * branches if typed else b""
        head = delimited(_CONTINUOUS if typed else _VECTOR, floats) if floats else b""
        tail = delimited(_DISCRETE, choices) if choices else b""
        self._blank = delimited(1, head + tail)
        self._floats_at = len(self._blank) - len(tail) - len(floats)
        self._choices_at = len(self._blank) - len(choices)

    def placeholders(self, count: int) -> bytes:
        """A serialized AgentActions of `count` zero actions."""
        return self._blank * count

    def write(self, actions: Actions, count: int, slots: list[int] | None = None) -> bytes:
        """A serialized AgentActions of `count` actions: the given ones at `slots` or throughout, zeros elsewhere."""
        if self._is_narrow and np.count_nonzero(actions.discrete >> 7 * self._digits):
            # A script may send a choice outside its branch, such as -1, which would run over into the next one.
            unsigned = actions._replace(discrete=actions.discrete.astype(np.uint32))
            return ActionWriter(self._spec, True, _INT32_DIGITS).write(unsigned, count, slots)
        rows = ... if slots is None else slots
        matrix = bytearray(self._blank * count)
        row_size, continuous, branches = len(self._blank), self._spec.continuous, len(self._spec.branches)
        if continuous:
            np.ndarray((count, continuous), np.float32, matrix, self._floats_at, (row_size, 4))[rows] = (
                actions.continuous
            )
        if branches and not self._typed:
            offset = self._floats_at + 4 * continuous
            np.ndarray((count, branches), np.float32, matrix, offset, (row_size, 4))[rows] = actions.discrete
        elif branches:
            digits, rest = self._digits, actions.discrete
            for digit in range(digits):
                cells = np.ndarray((count, branches), np.uint8, matrix, self._choices_at + digit, (row_size, digits))
                if digit == digits - 1:
                    cells[rows] = rest
                else:
                    cells[rows], rest = rest & 127 | 128, rest >> 7
        return bytes(matrix)
