"""Rows of 36 values for a classifier that sees one cell at a time: its own statistics and its surroundings'."""

import numpy as np

from .jit import inlined, kernel
from .lanes import LANES, filled, load, store, transpose

ROW_VALUES = 36
NEAR, WIDE, ABOVE, BELOW, FRAME = range(5)
# Which statistic is averaged over which surroundings. Each cell's own statistics come first in its row.
GREY_CONTEXT = np.array(
    [(f, NEAR) for f in (0, 2, 3, 6, 7, 10, 11)]
    + [(f, WIDE) for f in (0, 2, 3, 6, 7)]
    + [(f, ABOVE) for f in (1, 2, 7)]
    + [(f, BELOW) for f in (0, 2, 7)]
    + [(f, FRAME) for f in (1, 2)]
)
COLOUR_CONTEXT = np.array(
    [(f, NEAR) for f in (0, 2, 3, 6, 7, 18, 19)]
    + [(f, WIDE) for f in (0, 2, 7, 19)]
    + [(f, ABOVE) for f in (1, 2)]
    + [(f, BELOW) for f in (2, 19)]
    + [(2, FRAME)]
)


@inlined
def _product(left: np.ndarray, right: np.ndarray, result: np.ndarray) -> None:
    columns = right.shape[1]
    for row in range(len(left)):
        for x in range(0, columns, LANES):
            total = filled(0)
            for inner in range(len(right)):
                total = total + load(right, inner * columns + x) * left[row, inner]
            store(result, row * columns + x, total)


@kernel
def context_rows(statistics: np.ndarray, context: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """A row for each cell. Surroundings s average a plane as `down[s] @ plane @ across[s]`."""
    own, rows, columns = statistics.shape
    planes = np.empty((ROW_VALUES, rows, columns), np.float32)
    for at in range(0, statistics.size, LANES):
        store(planes, at, load(statistics, at))
    halfway = np.empty((rows, columns), np.float32)
    for index in range(len(context)):
        statistic, surroundings = context[index, 0], context[index, 1]
        _product(down[surroundings], planes[statistic], halfway)
        _product(halfway, across[surroundings], planes[own + index])
    values = np.empty((rows * columns, ROW_VALUES), np.float32)
    for cell in range(0, len(values), LANES):
        for first in (0, LANES, ROW_VALUES - LANES):
            transpose(planes, first * len(values) + cell, len(values), values, cell * ROW_VALUES + first, ROW_VALUES)
    return values
