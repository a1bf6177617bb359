"""The span of raw counts that a frame's 8-bit levels cover."""

import numpy as np

from underfoot.frames import Span

TAIL_PERCENT = 1.0
LEAST_SPAN = 32  # in counts; with less, an even scene's noise would fill the levels
SAMPLES_ACROSS = 80


def span_of(pixels: np.ndarray, tail_percent: float = TAIL_PERCENT, least_span: int = LEAST_SPAN) -> Span:
    """The first channel's range less its tails, so that neither an offset nor a hot or dead pixel matters."""
    step = max(1, min(pixels.shape[:2]) // SAMPLES_ACROSS)
    sample = pixels[::step, ::step, 0].astype(np.int32).ravel()
    tail = int(len(sample) * tail_percent / 100)
    sample.partition(tail)
    low = float(sample[tail])
    sample.partition(-1 - tail)
    high = float(sample[-1 - tail])
    spare = max(0, least_span - (high - low)) / 2
    return low - spare, high + spare
