"""Memberships of scattered points to memberships on a grid."""

import numpy as np

from .jit import inlined, kernel
from .lanes import LANES, filled, load, maximum, store


@inlined
def _bump(distance_squared: np.float32) -> np.float32:
    """Close to a Gaussian, but cheap, and zero from one radius on."""
    rest = max(np.float32(1) - distance_squared, np.float32(0))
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
    centres = ((np.arange(columns) + 0.5) * cell[0] - 0.5).astype(np.float32)
    for point in range(len(points)):
        x, y = points[point, 0], points[point, 1]
        reach = radius[0] + radius[1] * points[point, 2]
        top, bottom = max(int((y - reach) / cell[1]), 0), min(int((y + reach) / cell[1]) + 1, rows)
        left = max(int((x - reach * stretch) / cell[0]), 0) // LANES * LANES
        right = min(int((x + reach * stretch) / cell[0]) + 1, columns)
        per_reach = np.float32(1 / reach)
        for column in range(left, right, LANES):
            offset = (load(centres, column) - x) * (per_reach / stretch)
            rest = maximum(1 - offset * offset, 0)
            across = (rest * rest) * (rest * rest)
            for k in range(classes):
                if scores[point, k] > 0:
                    for row in range(top, bottom):
                        down = np.float32((row + 0.5) * cell[1] - 0.5 - y) * per_reach
                        at = (k * rows + row) * columns + column
                        store(memberships, at, load(memberships, at) + across * (_bump(down * down) * scores[point, k]))
    plane = rows * columns
    for at in range(0, plane, LANES):
        total = filled(1e-20)
        for k in range(classes):
            total = total + load(memberships, k * plane + at)
        for k in range(classes):
            store(memberships, k * plane + at, load(memberships, k * plane + at) / total)
