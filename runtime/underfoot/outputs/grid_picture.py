"""The cost grid from above, for the corner of an overlay."""

import cv2
import numpy as np

from underfoot.products.cost_grid import LETHAL, NOT_KNOWN, CostGrid

_WHITE = (255, 255, 255)
# For each cost as a byte, in BGR: from green for 0 to amber for 99.
_COLOURS = np.zeros((256, 3), np.uint8)
_COLOURS[:LETHAL] = np.linspace((110, 190, 90), (40, 170, 240), LETHAL)
_COLOURS[LETHAL] = (40, 40, 215)
_COLOURS[NOT_KNOWN] = (70, 70, 70)


def grid_picture(grid: CostGrid, side: int) -> np.ndarray:
    """Ahead is up, and the vehicle's origin is the dot at the bottom. It is at most `side` pixels each way."""
    across, along = grid.costs.shape
    zoom = side / max(across, along)
    size = max(round(across * zoom), 1), max(round(along * zoom), 1)
    picture = cv2.resize(_COLOURS[grid.costs.view(np.uint8).T[::-1, ::-1]], size, interpolation=cv2.INTER_NEAREST_EXACT)
    origin = size[0] // 2, size[1] - 1
    cv2.line(picture, origin, (origin[0], origin[1] - round(grid.free_m / grid.cell_m * zoom)), _WHITE)
    cv2.circle(picture, origin, 4, _WHITE, cv2.FILLED)
    return picture
