"""Frames, and parts of frames, that show nothing."""

import numpy as np

from underfoot.kernels.hidden import CELL, cell_looks, look_past, mark_featureless, mark_flare, sharpest_specks
from underfoot.kernels.steady import exposure
from underfoot.model.extract.resize import resized

HIDDEN_GRID = (16, 32)  # rows and columns of the cells that are judged
FINE = (CELL * HIDDEN_GRID[0], CELL * HIDDEN_GRID[1])  # and of the picture that they are judged on
MOST_HIDDEN = 0.5  # of the frame's lower half, before the whole frame is blind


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


def hidden_cells(picture: np.ndarray, body: np.ndarray, lit_ground: bool) -> np.ndarray:
    """1 where a working picture does not show what lies there. The vehicle's own `body` is left out.

    Only ground that is seen ahead in reflected light is sure to have detail. In any other picture, only what is
    perfectly even counts.
    """
    green = picture[len(picture) // 2]
    if green.shape != FINE:
        green = resized(green[..., None], 1, FINE[1], FINE[0])[0]
    looks = cell_looks(green)
    if body.any():
        look_past(body, looks)
    if not lit_ground:
        return (looks[2] == 0).view(np.uint8)
    hidden = np.zeros(HIDDEN_GRID, np.uint8)
    mark_featureless(looks, sharpest_specks(green, HIDDEN_GRID[0]), hidden)
    mark_flare(looks, hidden)
    return hidden


def mostly_hidden(hidden: np.ndarray, body: np.ndarray) -> bool:
    """Whether too little of the ground ahead is left to go by. The vehicle's own `body` never shows any."""
    lower = slice(len(hidden) // 2, None)
    in_view = body[lower] == 0
    return bool(np.count_nonzero(hidden[lower] & in_view) > MOST_HIDDEN * np.count_nonzero(in_view))
