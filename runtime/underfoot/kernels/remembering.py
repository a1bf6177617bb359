"""Between a vehicle's grid and a map that stays where it is. On both, x runs along the columns."""

import math
from typing import Any

import numpy as np

from .arrays import empty
from .jit import inlined, kernel
from .lanes import maximum, minimum

EVIDENCE, COST, SPEED, EXPIRY = range(4)  # of a map's cell
NOT_KNOWN = -1
LETHAL = 100
MOST_EVIDENCE = 5
ENOUGH_EVIDENCE = 2  # one frame alone may show a speck


@inlined
def _cell(matrix: np.ndarray, row: int, column: int) -> tuple[Any, Any]:
    """The row and column that a 2x3 matrix takes this cell's middle to."""
    x = matrix[0, 0] * (column + 0.5) + matrix[0, 1] * (row + 0.5) + matrix[0, 2]
    y = matrix[1, 0] * (column + 0.5) + matrix[1, 1] * (row + 0.5) + matrix[1, 2]
    return np.intp(math.floor(y)), np.intp(math.floor(x))


@kernel
def remember(
    cells: np.ndarray, costs: np.ndarray, speeds: np.ndarray, to_grid: np.ndarray, to_map: np.ndarray, expiry: float
) -> None:
    """Add a grid to the map. Each lethal cell counts for an obstacle, and each free one against it."""
    side = len(cells)
    rows, columns = costs.shape
    # A turned grid's cell may hold the middle of none of the map's, so each also counts where its own middle lies.
    under_middles = empty((side, side), np.int8)
    for i in range(side):
        for j in range(side):
            under_middles[i, j] = NOT_KNOWN
    top = left = side
    bottom = right = -1
    for row in range(rows):
        for column in range(columns):
            if costs[row, column] != NOT_KNOWN:
                i, j = _cell(to_map, row, column)
                top, bottom = minimum(top, i), maximum(bottom, i)
                left, right = minimum(left, j), maximum(right, j)
                if 0 <= i < side and 0 <= j < side:
                    under_middles[i, j] = maximum(under_middles[i, j], costs[row, column])
    for i in range(maximum(top - 1, 0), minimum(bottom + 2, side)):
        for j in range(maximum(left - 1, 0), minimum(right + 2, side)):
            row, column = _cell(to_grid, i, j)
            cost = costs[row, column] if 0 <= row < rows and 0 <= column < columns else NOT_KNOWN
            worst = maximum(cost, under_middles[i, j])
            if worst == LETHAL:
                cells[i, j, EVIDENCE] = minimum(cells[i, j, EVIDENCE] + 1, MOST_EVIDENCE)
                cells[i, j, EXPIRY] = 0
            elif worst != NOT_KNOWN:
                cells[i, j, EVIDENCE] = maximum(cells[i, j, EVIDENCE] - 1, 0)
                if cost != NOT_KNOWN:
                    cells[i, j, COST] = cost
                    cells[i, j, SPEED] = speeds[row, column]
                    cells[i, j, EXPIRY] = expiry


@kernel
def recall(
    cells: np.ndarray, rows: int, columns: int, to_grid: np.ndarray, to_map: np.ndarray, wear: float
) -> tuple[np.ndarray, np.ndarray]:
    """The costs and speeds of a grid of this size, as the map has them."""
    side = len(cells)
    costs = empty((rows, columns), np.int8)
    speeds = empty((rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            i, j = _cell(to_map, row, column)
            costs[row, column] = NOT_KNOWN
            speeds[row, column] = 0
            if 0 <= i < side and 0 <= j < side:
                if cells[i, j, EVIDENCE] >= ENOUGH_EVIDENCE:
                    costs[row, column] = LETHAL
                elif cells[i, j, EXPIRY] > wear:
                    costs[row, column] = cells[i, j, COST]
                    speeds[row, column] = cells[i, j, SPEED]
    for i in range(side):
        for j in range(side):
            if cells[i, j, EVIDENCE] >= ENOUGH_EVIDENCE:
                row, column = _cell(to_grid, i, j)
                if 0 <= row < rows and 0 <= column < columns:
                    costs[row, column] = LETHAL
                    speeds[row, column] = 0
    return costs, speeds
