"""Frames that show nothing."""

import numpy as np

from .kernels.steady import exposure


def blindness(thumbnail: np.ndarray) -> str:
    """Why the camera sees nothing, or an empty string if it sees."""
    darkest, brightest, near_step, far_step = exposure(thumbnail)
    if brightest < 12:
        return "the frame is dark"
    if darkest > 245:
        return "the frame is washed out"
    # Under a cover there may be a slope of light, but no detail; in noise, neighbours differ as much as any two pixels.
    if brightest - darkest < 6 or near_step < 0.012 * (brightest + darkest) / 2:
        return "the frame has no detail, as under a cover"
    if near_step > 0.88 * far_step:
        return "the frame is only noise"
    return ""
