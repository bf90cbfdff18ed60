"""What the timed processes share. The originals import this too, so it keeps to Python 3.7."""

from __future__ import annotations

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

EPISODE = 100  # Steps, in a replay buffer.
LATER_SAVES = 3


def _clocks() -> np.ndarray:
    times = os.times()
    return np.array([time.perf_counter(), time.process_time() + times.children_user + times.children_system])


def seconds(work: Callable[[], object]) -> np.ndarray:
    """By the clock, and of the CPU."""
    started = _clocks()
    work()
    return _clocks() - started


def first_and_later(save: Callable[[], np.ndarray]) -> list[np.ndarray]:
    """save: returns its own `seconds`."""
    return [save(), np.median([save() for _ in range(LATER_SAVES)], axis=0)]


def observations(shape: list[int], rng: np.random.Generator) -> np.ndarray:
    """An episode of random numbers, or of pictures that are a tenth noise and otherwise black."""
    if len(shape) == 1:
        return rng.standard_normal((EPISODE + 1, *shape)).astype(np.float32)
    pictures = np.zeros((EPISODE + 1, *shape), np.uint8)
    pictures[:, : shape[0] // 10] = rng.integers(256, size=pictures[:, : shape[0] // 10].shape)
    return pictures


def serve(jobs: Mapping[str, Callable[..., list[np.ndarray]]]) -> None:
    """Does the command line's job for each of its cases, and prints their timings as the last line."""
    job, cases = jobs[sys.argv[1]], json.loads(sys.argv[2])
    timings: dict[str, Any] = {}
    for name, case in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            timings[name] = np.array(job(folder, **case)).tolist()
    print("\n" + json.dumps(timings))
