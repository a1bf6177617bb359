"""Frames that show nothing."""

import numpy as np

from .kernels.steady import exposure


def blindness(thumbnail: np.ndarray) -> str:
    """Why the camera sees nothing, or an empty string if it sees."""
    darkest, brightest, detail, contrast = exposure(thumbnail)
    if brightest < 12:
        return "the frame is dark"
    if darkest > 245:
        return "the frame is washed out"
    # Light may slope across a cover, but it shows no detail. The barest real field has 0.8 levels of it.
    if detail < np.clip(0.06 * contrast, 0.7, 2):
        return "the frame has no detail, as under a cover"
    if detail > 0.85 * contrast:  # neighbours differ as much as any two pixels; real scenes stay under 0.65
        return "the frame is only noise"
    return ""
