"""A stats writer that keeps all that a run reports."""

import numpy as np

from tf_trainers.stats import StatsWriter


class Summaries(StatsWriter):
    def __init__(self):
        self.seen = []

    def write_stats(self, category, values, step):
        self.seen.append((category, step, values))

    def values(self, tag):
        return np.concatenate([values[tag].full_dist for _, _, values in self.seen if tag in values])
