"""Doubling a grid of memberships, with edges that follow the picture (joint bilateral upsampling)."""

import numpy as np

from .arrays import empty
from .halve import halve
from .jit import inlined, kernel
from .lanes import LANES, Lanes, absolute, evens, filled, load, maximum, minimum, odds, store, zip_high, zip_low

NEARNESS = (0.4, 0.5, 0.1)  # the weights of the cell on a half-cell's own side, its own, and the far one


@inlined
def _pad(grid: np.ndarray, padded: np.ndarray) -> None:
    """Copy the planes, with a border that repeats their outermost cells."""
    planes, rows, columns = grid.shape
    for plane in range(planes):
        for y in range(rows + 2):
            row = minimum(maximum(y - 1, 0), rows - 1)
            source = (plane * rows + row) * columns
            target = (plane * (rows + 2) + y) * (columns + 2)
            # The loop overwrites all of these but the two ends.
            store(padded, target, load(grid, source))
            store(padded, target + columns + 2 - LANES, load(grid, source + columns - LANES))
            for x in range(0, columns, LANES):
                store(padded, target + x + 1, load(grid, source + x))


@inlined
def _half_cells(guide: np.ndarray, at: int, side: int) -> Lanes:
    """Of 16 cells in a row, the left halves for side 0 and the right halves for side 1."""
    both = load(guide, at), load(guide, at + LANES)
    return odds(*both) if side else evens(*both)


@kernel
def refine(memberships: np.ndarray, guide: np.ndarray, edge_contrast: float) -> np.ndarray:
    """The doubled grid, where each half-cell mixes the nine cells around it, by nearness and by likeness of colour.

    `guide` is the picture at the doubled size. A cell whose colour differs by `edge_contrast`
    of the half-cell's brightness counts half.
    """
    classes, rows, columns = memberships.shape
    planes = len(guide)
    stride = columns + 2
    padded_size = (rows + 2) * stride
    doubled_size = 4 * rows * columns
    refined = empty((classes, 2 * rows, 2 * columns), np.float32)
    means = empty((planes, rows, columns), np.float32)
    colours = empty((planes, rows + 2, stride), np.float32)
    padded = empty((classes, rows + 2, stride), np.float32)
    halve(guide, means)
    _pad(means, colours)
    _pad(memberships, padded)

    weights = empty((9, 2, LANES), np.float32)  # for each neighbour and side
    # All three colours are plane 0 in a grey guide.
    green_plane = planes // 2
    red_plane = planes - 1
    for y in range(2 * rows):
        for x in range(0, columns, LANES):
            corner = y // 2 * stride + x
            at = 2 * (y * columns + x)
            left_scale = right_scale = filled(0)
            for side in range(2):
                blue = _half_cells(guide, at, side)
                green = _half_cells(guide, green_plane * doubled_size + at, side)
                red = _half_cells(guide, red_plane * doubled_size + at, side)
                knee = (blue + green + red + 3) * edge_contrast
                total = filled(0)
                for i in range(3):
                    for j in range(3):
                        cell = corner + i * stride + j
                        difference = (
                            absolute(load(colours, cell) - blue)
                            + absolute(load(colours, green_plane * padded_size + cell) - green)
                            + absolute(load(colours, red_plane * padded_size + cell) - red)
                        )
                        nearness = NEARNESS[2 - i if y % 2 else i] * NEARNESS[2 - j if side else j]
                        weight = nearness / (knee * knee + difference * difference)
                        store(weights, (6 * i + 2 * j + side) * LANES, weight)
                        total = total + weight
                left_scale = right_scale
                right_scale = 1 / total
            for label in range(classes):
                left = right = filled(0)
                for i in range(3):
                    for j in range(3):
                        neighbour = load(padded, label * padded_size + corner + i * stride + j)
                        left = left + neighbour * load(weights, (6 * i + 2 * j) * LANES)
                        right = right + neighbour * load(weights, (6 * i + 2 * j + 1) * LANES)
                left = left * left_scale
                right = right * right_scale
                store(refined, label * doubled_size + at, zip_low(left, right))
                store(refined, label * doubled_size + at + LANES, zip_high(left, right))
    return refined
