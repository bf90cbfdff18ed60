"""Made-up experience for the tests of trainers and their buffers."""

import numpy as np

from tf_trainers.experience.steps import Ending, Steps


def make_segments(spec, lengths, endings=Ending.DONE, memory_size=0, seed=0):
    """A segment of each length, with random observations, actions and rewards. Each is an episode of its own."""
    rng = np.random.default_rng(seed)
    sizes = np.add(lengths, 1)
    steps, closing = Steps.zeros(spec, sizes.sum(), memory_size), np.cumsum(sizes) - 1
    for column in (*steps.obs, steps.memory, steps.continuous, steps.reward):
        column[:] = (
            rng.integers(256, size=column.shape) if column.dtype == np.uint8 else rng.uniform(-1, 1, column.shape)
        )
    steps.discrete[:] = rng.integers(spec.actions.branches or 1, size=steps.discrete.shape)
    steps.allowed[:] = steps.acted[:] = True
    steps.acted[closing] = steps.reward[closing] = steps.continuous[closing] = steps.discrete[closing] = 0
    steps.ending[closing] = endings
    steps.done[:] = np.roll(steps.ending == Ending.DONE, -1)
    steps.episode[:] = np.repeat(np.arange(len(sizes)), sizes) + 1
    return steps
