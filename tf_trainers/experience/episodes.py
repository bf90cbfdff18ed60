"""Totals over whole episodes, which may span many segments."""

from typing import NamedTuple

import numpy as np

from tf_trainers.experience.steps import Ending, Steps


class EpisodeTotals:
    """Sums per-step values over each episode, and forgets the episode when it is over."""

    def __init__(self) -> None:
        self._so_far: dict[int, np.ndarray] = {}

    def add(self, steps: Steps, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """values: [N, ...], 0 on closing rows. Returns the closing rows and totals of episodes that ended."""
        first, closing = steps.segments()
        totals = np.add.reduceat(values, first, dtype=np.float64)
        endings = steps.ending[closing]
        for segment, (episode, ending) in enumerate(
            zip(steps.episode[closing].tolist(), endings.tolist(), strict=True)
        ):
            if episode in self._so_far:
                totals[segment] += self._so_far.pop(episode)
            if not ending:
                self._so_far[episode] = totals[segment]
        scored = (endings == Ending.DONE) | (endings == Ending.INTERRUPTED)
        return closing[scored], totals[scored]


class Episodes(NamedTuple):
    """Episodes that ended, in order."""

    reward: np.ndarray
    group_reward: np.ndarray
    length: np.ndarray
    counted_from: np.ndarray  # The behavior's step count before the episode's last segment was added.
    ends_group: np.ndarray  # Whether it lasted as long as its group. Always false unless groups are recorded.


class Scorekeeper:
    def __init__(self) -> None:
        self._totals = EpisodeTotals()

    def add(self, steps: Steps, step_before: int) -> Episodes:
        closing, totals = self._totals.add(steps, np.stack([steps.reward, steps.group_reward, steps.acted], axis=1))
        # Every row before a segment's first is a step, or closes one of the segments before it.
        first, all_closing = steps.segments()
        steps_before = (first - np.arange(len(first)))[np.searchsorted(all_closing, closing)]
        return Episodes(
            reward=totals[:, 0],
            group_reward=totals[:, 1],
            length=totals[:, 2],
            counted_from=step_before + steps_before,
            ends_group=~steps.mates.fallen[closing] if steps.mates else np.zeros(len(closing), bool),
        )
