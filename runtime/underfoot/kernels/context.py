"""Rows of 36 values for a classifier that sees one cell at a time: its own statistics and its surroundings'."""

import numpy as np

from .arrays import empty
from .jit import inlined, kernel
from .lanes import LANES, filled, load, store, transpose

ROW_VALUES = 36
NEAR, WIDE, ABOVE, BELOW, FRAME = range(5)
# Which statistic is averaged over which surroundings. Each cell's own statistics come first in its row.
GREY_CONTEXT = np.array(
    [(statistic, NEAR) for statistic in (0, 2, 3, 6, 7, 10, 11)]
    + [(statistic, WIDE) for statistic in (0, 2, 3, 6, 7)]
    + [(statistic, ABOVE) for statistic in (1, 2, 7)]
    + [(statistic, BELOW) for statistic in (0, 2, 7)]
    + [(statistic, FRAME) for statistic in (1, 2)]
)
COLOUR_CONTEXT = np.array(
    [(statistic, NEAR) for statistic in (0, 2, 3, 6, 7, 18, 19)]
    + [(statistic, WIDE) for statistic in (0, 2, 7, 19)]
    + [(statistic, ABOVE) for statistic in (1, 2)]
    + [(statistic, BELOW) for statistic in (2, 19)]
    + [(2, FRAME)]
)


@inlined
def _multiply(left: np.ndarray, right: np.ndarray, product: np.ndarray) -> None:
    """Write the matrix product."""
    columns = right.shape[1]
    for row in range(len(left)):
        for x in range(0, columns, LANES):
            total = filled(0)
            for inner in range(len(right)):
                total = total + load(right, inner * columns + x) * left[row, inner]
            store(product, row * columns + x, total)


@kernel
def context_rows(statistics: np.ndarray, context: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """A row for each cell. Surroundings s average a plane as `down[s] @ plane @ across[s]`."""
    own, rows, columns = statistics.shape
    cells = rows * columns
    planes = empty((ROW_VALUES, rows, columns), np.float32)
    for at in range(0, statistics.size, LANES):
        store(planes, at, load(statistics, at))
    halfway = empty((rows, columns), np.float32)
    for index in range(len(context)):
        statistic = context[index, 0]
        surroundings = context[index, 1]
        _multiply(down[surroundings], planes[statistic], halfway)
        _multiply(halfway, across[surroundings], planes[own + index])
    values = empty((cells, ROW_VALUES), np.float32)
    for cell in range(0, cells, LANES):
        for first in (0, LANES, ROW_VALUES - LANES):
            transpose(
                planes,
                at=first * cells + cell,
                stride=cells,
                target=values,
                to=cell * ROW_VALUES + first,
                target_stride=ROW_VALUES,
            )
    return values
