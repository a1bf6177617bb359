"""Planes at half their size."""

import numpy as np

from .arrays import empty
from .jit import inlined, kernel
from .lanes import LANES, evens, load, odds, store, to_float


@inlined
def halve(planes: np.ndarray, means: np.ndarray) -> None:
    """Write the mean of each 2x2 block. The width is a multiple of 32."""
    count, height, width = planes.shape
    for row in range(count * height // 2):
        for x in range(0, width, 2 * LANES):
            at = 2 * row * width + x
            left = to_float(load(planes, at)) + to_float(load(planes, at + width))
            right = to_float(load(planes, at + LANES)) + to_float(load(planes, at + width + LANES))
            store(means, (row * width + x) // 2, (evens(left, right) + odds(left, right)) * 0.25)


@kernel
def halved(planes: np.ndarray) -> np.ndarray:
    """The mean of each 2x2 block, as float32. The width is a multiple of 32."""
    count, height, width = planes.shape
    means = empty((count, height // 2, width // 2), np.float32)
    halve(planes, means)
    return means
