"""Beams across a cost grid."""

import math

import numpy as np

from .arrays import empty
from .jit import kernel
from .lanes import minimum

FREE, BLOCKED, UNSEEN = range(3)  # what a cell is to a beam
ENTERS, ENDS, IS_BLOCKED = range(3)  # what is found of a beam


@kernel
def trace_beams(cells: np.ndarray, directions: np.ndarray, near: float) -> np.ndarray:
    """Where each beam enters the seen cells, where their free run ends, and 1 if a blocked cell ends it.

    Beams start in the middle of the first column's edge, and meet every cell that they touch. Each direction is a
    cosine above zero and a sine. Distances are in cells; a beam that meets no seen cell enters at infinity.
    An unseen cell within `near` ends no beam, which then has yet to enter.
    """
    rows, columns = cells.shape
    found = empty((3, len(directions)), np.float32)
    for beam in range(len(directions)):
        leftwards = directions[beam, 1] >= 0
        across_column = 1 / directions[beam, 0]
        across_row = 1 / (math.fabs(directions[beam, 1]) + 1e-12)
        next_column = across_column
        next_row = across_row
        row = rows // 2 if leftwards else rows // 2 - 1
        column = 0
        distance = 0.0
        enters = np.inf
        cell = UNSEEN
        while 0 <= row < rows and column < columns:
            cell = cells[row, column]
            if cell != UNSEEN:
                enters = minimum(enters, distance)
            elif distance < near:
                enters = np.inf
            if cell == BLOCKED or (cell == UNSEEN and enters < np.inf):
                break
            distance = minimum(next_column, next_row)
            if next_column < next_row:
                column += 1
                next_column += across_column
            else:
                row += 1 if leftwards else -1
                next_row += across_row
        found[ENTERS, beam] = enters
        found[ENDS, beam] = distance
        found[IS_BLOCKED, beam] = cell == BLOCKED
    return found
