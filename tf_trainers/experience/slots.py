"""An agent is a row number: its state lives in arrays, at the slot that it was given on arrival."""

import numpy as np

_ID_BITS = 32


def agent_keys(game: int | np.ndarray, agent_id: np.ndarray) -> np.ndarray:
    """Unity's ids are unique within one game only, and may be negative."""
    return agent_id.astype(np.uint32) + (np.int64(game) << _ID_BITS)


def game_of[Keys: (int, np.ndarray)](key: Keys) -> Keys:
    return key >> _ID_BITS


class AgentSlots:
    """Lends each living agent a row of `state`, which is all zeros at first."""

    def __init__(self, dtype: np.dtype) -> None:
        self.state = np.zeros(0, dtype)
        self._slot_of: dict[int, int] = {}
        self._free: list[int] = []
        self._last_keys = b""
        self._last_slots = np.zeros(0, np.intp)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The slots of these agents. Newcomers get one, which may replace `state` by a longer array."""
        # In most games the same agents ask at every step.
        if (wanted := keys.tobytes()) != self._last_keys:
            known = self._slot_of
            slots = [known[key] if key in known else self._admit(key) for key in keys.tolist()]
            self._last_keys, self._last_slots = wanted, np.array(slots, np.intp)
        return self._last_slots

    def release(self, keys: np.ndarray) -> None:
        slots = [self._slot_of.pop(key) for key in keys.tolist() if key in self._slot_of]
        self.state[slots] = 0
        self._free += slots
        self._last_keys, self._last_slots = b"", self._last_slots[:0]

    def keys_in(self, game: int) -> np.ndarray:
        return np.array([key for key in self._slot_of if game_of(key) == game], np.int64)

    def _admit(self, key: int) -> int:
        if not self._free:
            size = len(self.state)
            self.state = np.concatenate([self.state, np.zeros((size + 1, *self.state.shape[1:]), self.state.dtype)])
            self._free = list(range(len(self.state) - 1, size - 1, -1))
        slot = self._slot_of[key] = self._free.pop()
        return slot
