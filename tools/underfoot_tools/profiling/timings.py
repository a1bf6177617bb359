"""Timing several functions side by side."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


def timings(runners: Sequence[Callable[[Any], Any]], inputs: Sequence[Any], rounds: int) -> np.ndarray:
    """Milliseconds, a row for each. They take turns, so that noise hits all alike; a first round only warms up."""
    times = np.empty((rounds + 1, len(runners), len(inputs)))
    for at in np.ndindex(times.shape):
        start = time.perf_counter()
        runners[at[1]](inputs[at[2]])
        times[at] = time.perf_counter() - start
    return 1000 * times[1:].transpose(1, 0, 2).reshape(len(runners), -1)
