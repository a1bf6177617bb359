"""Memberships of scattered points to memberships on a grid."""

import numpy as np

from .arrays import empty
from .jit import inlined, kernel
from .lanes import LANES, Lanes, filled, load, maximum, minimum, store


@inlined
def _bump(distance: Lanes) -> Lanes:
    """Close to a Gaussian, but cheap, and zero from one radius on. It takes a scalar too."""
    rest = maximum(np.float32(1) - distance * distance, np.float32(0))
    return (rest * rest) * (rest * rest)


@kernel
def spread(
    points: np.ndarray,
    scores: np.ndarray,
    cell: tuple[float, float],
    radius: tuple[float, float],
    stretch: float,
    memberships: np.ndarray,
) -> None:
    """Add each point's scores to the cells around it, then scale each cell to a sum of one.

    A point reaches `radius[0] + radius[1] * scale` pixels up and down, and `stretch` times that sideways.
    `memberships` is classes x rows x columns, and comes in holding the prior.
    """
    classes, rows, columns = memberships.shape
    cell_width, cell_height = cell
    centres = empty(columns, np.float32)
    for column in range(columns):
        centres[column] = (column + 0.5) * cell_width - 0.5
    for point in range(len(points)):
        x = points[point, 0]
        y = points[point, 1]
        reach = radius[0] + radius[1] * points[point, 2]
        top = maximum(np.intp((y - reach) / cell_height), 0)
        bottom = minimum(np.intp((y + reach) / cell_height) + 1, rows)
        left = maximum(np.intp((x - reach * stretch) / cell_width), 0) // LANES * LANES
        right = minimum(np.intp((x + reach * stretch) / cell_width) + 1, columns)
        per_reach = np.float32(1 / reach)
        for column in range(left, right, LANES):
            across = _bump((load(centres, column) - x) * (per_reach / stretch))
            for label in range(classes):
                if scores[point, label] > 0:
                    for row in range(top, bottom):
                        down = _bump(np.float32((row + 0.5) * cell_height - 0.5 - y) * per_reach)
                        at = (label * rows + row) * columns + column
                        store(memberships, at, load(memberships, at) + across * (down * scores[point, label]))
    cells = rows * columns
    for at in range(0, cells, LANES):
        total = filled(1e-20)
        for label in range(classes):
            total = total + load(memberships, label * cells + at)
        for label in range(classes):
            store(memberships, label * cells + at, load(memberships, label * cells + at) / total)
