"""Raw counts to 8 bits."""

import numpy as np

from .arrays import empty
from .jit import kernel
from .lanes import LANES, load, maximum, minimum, store, to_byte, to_float


@kernel
def stretch(counts: np.ndarray, low: float, high: float) -> np.ndarray:
    """Levels in which `low` has become 0 and `high` 255."""
    levels = empty(counts.shape, np.uint8)
    gain = 255 / (high - low)
    for block in range(0, counts.size, LANES):
        at = minimum(block, counts.size - LANES)
        level = (to_float(load(counts, at)) - low) * gain + 0.5
        store(levels, at, to_byte(minimum(maximum(level, 0), 255)))
    return levels
