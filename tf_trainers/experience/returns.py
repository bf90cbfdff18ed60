"""Advantage estimation over segments that lie end to end."""

import numpy as np


def discounted_sums(terms: np.ndarray, decay: np.ndarray) -> np.ndarray:
    """out[i] = terms[i] + decay[i] * out[i + 1]. A decay of 0 separates two segments.

    Each pass doubles the rows that a sum has reached, so segments of T steps take log2(T) passes.
    """
    out, decay = terms.astype(np.float64), decay.astype(np.float64)
    decay[-1:] = 0
    reach = 1
    while decay.any():
        out[:-reach] += decay[:-reach] * out[reach:]
        decay[:-reach] *= decay[reach:]
        reach *= 2
    return out.astype(np.float32)


def advantages(
    reward: np.ndarray, value: np.ndarray, done: np.ndarray, acted: np.ndarray, gamma: float, lambd: float
) -> np.ndarray:
    """Generalized advantage estimation (Schulman et al. 2016, eq. 16). Every array is [N], as in `Steps`.

    A segment cut by the horizon or by a time limit bootstraps from the value of its closing row.
    Only `done` makes the future worthless. Closing rows get 0.
    """
    next_value = np.where(done, 0, np.roll(value, -1))
    td_error = np.where(acted, reward + gamma * next_value - value, 0)
    return discounted_sums(td_error, np.where(acted, gamma * lambd, 0))
