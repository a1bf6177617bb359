"""Double a grid of memberships, with edges that follow the picture (joint bilateral upsampling)."""

import numpy as np

from .halve import halved
from .jit import inlined, kernel
from .lanes import LANES, absolute, evens, filled, load, odds, store, zip_high, zip_low

NEARNESS = (0.4, 0.5, 0.1)  # the weights of the cell on a half-cell's own side, its own, and the far one


@inlined
def _pad(grid: np.ndarray, padded: np.ndarray) -> None:
    planes, rows, columns = grid.shape
    for plane in range(planes):
        for y in range(rows + 2):
            row = min(max(y - 1, 0), rows - 1)
            for x in range(0, columns, LANES):
                store(
                    padded,
                    (plane * (rows + 2) + y) * (columns + 2) + x + 1,
                    load(grid, (plane * rows + row) * columns + x),
                )
            padded[plane, y, 0], padded[plane, y, columns + 1] = grid[plane, row, 0], grid[plane, row, columns - 1]


@kernel
def refine(memberships: np.ndarray, guide: np.ndarray, edge_contrast: float) -> np.ndarray:
    """Each half-cell mixes the nine cells around it, by nearness and by likeness of colour.

    `guide` is the picture at the doubled size. A cell whose colour differs by `edge_contrast`
    of the half-cell's brightness counts half.
    """
    classes, rows, columns = memberships.shape
    planes = len(guide)
    stride, plane_size = columns + 2, (rows + 2) * (columns + 2)
    refined = np.empty((classes, 2 * rows, 2 * columns), np.float32)
    colours = np.empty((planes, rows + 2, stride), np.float32)
    padded = np.empty((classes, rows + 2, stride), np.float32)
    _pad(halved(guide), colours)
    _pad(memberships, padded)

    weights = np.empty((9, 2, LANES), np.float32)
    green, red = planes // 2, planes - 1  # all three are plane 0 in a grey guide
    for y in range(2 * rows):
        for x in range(0, columns, LANES):
            corner = y // 2 * stride + x
            at, step = 2 * (y * columns + x), 4 * rows * columns
            blues = load(guide, at), load(guide, at + LANES)
            greens = load(guide, green * step + at), load(guide, green * step + at + LANES)
            reds = load(guide, red * step + at), load(guide, red * step + at + LANES)
            total_left = total_right = filled(0)
            for side in range(2):
                b, g, r = (
                    (odds(*blues), odds(*greens), odds(*reds))
                    if side
                    else (evens(*blues), evens(*greens), evens(*reds))
                )
                knee = (b + g + r + 3) * edge_contrast
                total = filled(0)
                for i in range(3):
                    for j in range(3):
                        cell = corner + i * stride + j
                        difference = (
                            absolute(load(colours, cell) - b)
                            + absolute(load(colours, green * plane_size + cell) - g)
                            + absolute(load(colours, red * plane_size + cell) - r)
                        )
                        nearness = NEARNESS[2 - i if y % 2 else i] * NEARNESS[2 - j if side else j]
                        weight = nearness / (knee * knee + difference * difference)
                        store(weights, (6 * i + 2 * j + side) * LANES, weight)
                        total = total + weight
                total_left, total_right = total_right, 1 / total
            for k in range(classes):
                left = right = filled(0)
                for i in range(3):
                    for j in range(3):
                        neighbour = load(padded, k * plane_size + corner + i * stride + j)
                        left = left + neighbour * load(weights, (6 * i + 2 * j) * LANES)
                        right = right + neighbour * load(weights, (6 * i + 2 * j + 1) * LANES)
                left, right = left * total_left, right * total_right
                store(refined, k * step + at, zip_low(left, right))
                store(refined, k * step + at + LANES, zip_high(left, right))
    return refined
