"""Raw counts to 8 bits."""

import numpy as np

from .jit import kernel
from .lanes import LANES, load, maximum, minimum, store, to_byte, to_float


@kernel
def stretch(counts: np.ndarray, low: float, high: float) -> np.ndarray:
    """`low` becomes 0 and `high` 255."""
    levels = np.empty(counts.shape, np.uint8)
    gain = 255 / (high - low)
    for block in range(0, counts.size, LANES):
        at = min(block, counts.size - LANES)
        store(levels, at, to_byte(minimum(maximum((to_float(load(counts, at)) - low) * gain + 0.5, 0), 255)))
    return levels
