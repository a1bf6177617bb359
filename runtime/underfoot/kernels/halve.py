"""Planes at half their size."""

import numpy as np

from .jit import kernel
from .lanes import LANES, evens, load, odds, store, to_float


@kernel
def halved(planes: np.ndarray) -> np.ndarray:
    """The mean of each 2x2 block, as float32. The width is a multiple of 32."""
    count, height, width = planes.shape
    means = np.empty((count, height // 2, width // 2), np.float32)
    for row in range(count * height // 2):
        for x in range(0, width, 2 * LANES):
            at = 2 * row * width + x
            a = to_float(load(planes, at)) + to_float(load(planes, at + width))
            b = to_float(load(planes, at + LANES)) + to_float(load(planes, at + width + LANES))
            store(means, (row * width + x) // 2, (evens(a, b) + odds(a, b)) * 0.25)
    return means
