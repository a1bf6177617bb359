"""Timing several functions side by side."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


def timings(runners: Sequence[Callable[[Any], Any]], inputs: Sequence[Any], rounds: int) -> np.ndarray:
    """The milliseconds of every call, in a row for each runner.

    The runners take turns, so that noise hits all alike. A first round only warms up.
    """
    seconds = np.empty((len(runners), rounds + 1, len(inputs)))
    for lap in range(rounds + 1):
        for row, runner in enumerate(runners):
            for column, value in enumerate(inputs):
                start = time.perf_counter()
                runner(value)
                seconds[row, lap, column] = time.perf_counter() - start
    return 1000 * seconds[:, 1:].reshape(len(runners), -1)
