"""A behavior's earlier policies, from which its opponents are drawn."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tf_trainers.saving.checkpoint import State
from tf_trainers.trainers.ghost.rating import Rating


class Snapshot(NamedTuple):
    step: int
    rating: Rating
    weights: Mapping[str, np.ndarray]


class Pool:
    """The last `window` snapshots, oldest first. It is never empty."""

    def __init__(self, window: int, first: Snapshot) -> None:
        self.snapshots = deque([first], maxlen=window)

    def draw(self, rng: np.random.Generator) -> Snapshot:
        return self.snapshots[rng.integers(len(self.snapshots))]

    def state(self) -> State:
        state: State = {"snapshots": [{"step": each.step, "elo": each.rating.elo} for each in self.snapshots]}
        for number, snapshot in enumerate(self.snapshots):
            state |= {f"{number}/{name}": value for name, value in snapshot.weights.items()}
        return state

    def restore(self, state: State, weight_names: Sequence[str], step: int) -> None:
        """Leaves out snapshots from `step` on, which may hold the weights that a diverged run went back from.

        One that was due at `step` is then taken anew.
        """
        saved = [
            Snapshot(each["step"], Rating(each["elo"]), {name: state[f"{number}/{name}"] for name in weight_names})
            for number, each in enumerate(state["snapshots"])
            if each["step"] < step
        ]
        self.snapshots = deque(saved or self.snapshots, self.snapshots.maxlen)
