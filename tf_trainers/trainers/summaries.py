"""Scores a behavior's episodes, and writes a summary at each multiple of summary_freq."""

from collections import deque

import numpy as np

from tf_trainers.experience.episodes import Episodes, Scorekeeper
from tf_trainers.experience.steps import Steps, take
from tf_trainers.stats import Aggregation, StatsReporter, tags

_RECENT_EPISODES = 100


class Summaries:
    def __init__(self, stats: StatsReporter, frequency: int, training: bool) -> None:
        self._stats, self._frequency, self._training = stats, frequency, training
        self._scorekeeper = Scorekeeper()
        self._recent: deque[float] = deque(maxlen=_RECENT_EPISODES)
        self._unreported = False

    @property
    def recent_reward(self) -> float | None:
        """With the group's reward, which is all that some agents earn."""
        return sum(self._recent) / len(self._recent) if self._recent else None

    def score(self, steps: Steps, step_before: int) -> Episodes:
        if actions := steps.acted.sum():
            # The mean surprise of the actions taken estimates the entropy, at no cost to acting.
            continuous, branches = np.split(-steps.log_prob.sum(axis=0) / actions, [steps.continuous.shape[1]])
            self._stats.add_stat("Policy/Entropy", continuous.sum() / max(len(continuous), 1) + branches.sum())
        episodes = self._scorekeeper.add(steps, step_before)
        self._recent.extend((episodes.reward + episodes.group_reward).tolist())
        return episodes

    def write_due(self, episodes: Episodes, step_before: int, step: int) -> None:
        """Where the steps pass several summaries at once, each gets the episodes that were counted before it."""
        reported = 0
        for due in range(step_before + self.steps_until_due(step_before), step + 1, self._frequency):
            is_last = due + self._frequency > step
            upto = len(episodes.reward) if is_last else int(np.searchsorted(episodes.counted_from, due))
            self._report(take(episodes, np.arange(reported, upto)))
            self._write(due)
            reported = upto
        self._report(take(episodes, np.arange(reported, len(episodes.reward))))

    def steps_until_due(self, step: int) -> int:
        return self._frequency - step % self._frequency

    def finish(self, step: int) -> None:
        if self._unreported:
            self._write(step)

    def _report(self, episodes: Episodes) -> None:
        self._stats.add_stats(tags.REWARD, episodes.reward, Aggregation.HISTOGRAM)
        self._stats.add_stats(tags.GROUP_REWARD, episodes.group_reward[episodes.ends_group], Aggregation.HISTOGRAM)
        self._stats.add_stats("Environment/Episode Length", episodes.length)
        self._unreported |= len(episodes.reward) > 0

    def _write(self, step: int) -> None:
        self._stats.set_stat(tags.IS_TRAINING, self._training)
        self._stats.write_stats(step)
        self._unreported = False
