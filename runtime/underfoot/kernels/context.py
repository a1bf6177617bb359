"""Rows of 36 values for a classifier that sees one cell at a time: its own statistics and its surroundings'."""

import numpy as np

from .jit import inlined, kernel
from .lanes import LANES, filled, load, store, transpose

ROW_VALUES = 36
OWN, NEAR, WIDE, ABOVE, BELOW, FRAME, AHEAD = range(7)  # the last is the ground just in front of the vehicle


def _table(*statistics: tuple[int, ...]) -> np.ndarray:
    """Which of a cell's statistics are averaged over each of those surroundings."""
    return np.array([(statistic, where) for where, chosen in enumerate(statistics) for statistic in chosen])


GREY_CONTEXT = _table(
    (0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 15),
    (0, 2, 3, 4, 6, 7, 10, 11),
    (0, 2, 3, 6, 7),
    (1, 2),
    (0, 2, 7),
    (2, 3),
    (0, 2, 3, 7),
)
COLOUR_CONTEXT = _table(
    (0, 1, 2, 3, 6, 7, 10, 11, 15, 16, 17, 18, 19),
    (0, 2, 3, 6, 7, 18, 19),
    (0, 2, 3, 19),
    (1, 2),
    (2, 19),
    (2, 3),
    (0, 2, 7, 18, 19),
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
def context_rows(
    statistics: np.ndarray, context: np.ndarray, down: np.ndarray, across: np.ndarray, aside: np.ndarray
) -> np.ndarray:
    """A row for each cell. Surroundings s average a plane as `down[s] @ plane @ across[s]`; `aside` comes last."""
    _, rows, columns = statistics.shape
    planes = np.empty((ROW_VALUES, rows, columns), np.float32)
    halfway = np.empty((rows, columns), np.float32)
    for index in range(len(context)):
        statistic, surroundings = context[index, 0], context[index, 1]
        if surroundings == OWN:
            for at in range(0, rows * columns, LANES):
                store(planes[index], at, load(statistics[statistic], at))
        else:
            _product(down[surroundings], statistics[statistic], halfway)
            _product(halfway, across[surroundings], planes[index])
    for at in range(0, rows * columns, LANES):
        store(planes[-1], at, load(aside, at % columns))
    values = np.empty((rows * columns, ROW_VALUES), np.float32)
    for cell in range(0, len(values), LANES):
        for first in (0, LANES, ROW_VALUES - LANES):
            transpose(planes, first * len(values) + cell, len(values), values, cell * ROW_VALUES + first, ROW_VALUES)
    return values
