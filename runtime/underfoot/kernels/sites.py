"""From a label map to clear circles, on a coarse grid of cells."""

import math

import numpy as np

from .arrays import element, empty, zeros
from .jit import inlined, kernel
from .lanes import LANES, filled, least, load, maximum, minimum, one_lane, square_root, store

CLEAR, UNSURE, TERRAIN, VEHICLE, PERSON = range(5)  # what a cell holds; the worst of its pixels counts
KINDS = 5
COUNT, INNER_COUNT, NEAREST = range(3)  # what is found of each kind around a place


@inlined
def _span(index: int, count: int, length: int) -> tuple[int, int]:
    """The pixels that one of `count` cells touches."""
    return index * length // count, ((index + 1) * length + count - 1) // count


@kernel
def worst_in_cells(labels: np.ndarray, kinds: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The worst kind among each cell's pixels. `kinds` has that of every label."""
    height, width = labels.shape
    spans = empty((columns, 2), np.intp)
    widest = 0
    for column in range(columns):
        left, right = _span(column, columns, width)
        spans[column, 0] = left
        spans[column, 1] = right
        widest = maximum(widest, right - left)
    unlike = zeros(width + widest, np.uint8)
    mixed = empty(width, np.uint8)
    cells = empty((rows, columns), np.uint8)
    for row in range(rows):
        top, bottom = _span(row, rows, height)
        # Most cells hold one label, and these loops find them many pixels at a time.
        for x in range(width):
            unlike[x] = 0
        for y in range(top + 1, bottom):
            for x in range(width):
                unlike[x] |= element(labels, y * width + x) ^ element(labels, top * width + x)
        for x in range(width):
            mixed[x] = unlike[x]
        for x in range(width - 1):
            unlike[x] |= element(labels, top * width + x) ^ element(labels, top * width + x + 1)
        for step in range(widest):
            for x in range(width):
                mixed[x] |= element(unlike, x + step)
        for column in range(columns):
            left = element(spans, 2 * column)
            worst = element(kinds, element(labels, top * width + left))
            if element(mixed, left):
                for y in range(top, bottom):
                    for x in range(left, element(spans, 2 * column + 1)):
                        worst = maximum(worst, element(kinds, element(labels, y * width + x)))
            cells[row, column] = worst
    return cells


@kernel
def weighed(planes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The sum of the planes, each times its weight."""
    count, rows, columns = planes.shape
    total = zeros((rows, columns), np.float32)
    for plane in range(count):
        weight = weights[plane]
        for row in range(rows):
            for column in range(columns):
                total[row, column] += weight * element(planes, (plane * rows + row) * columns + column)
    return total


@kernel
def worsen(cells: np.ndarray, evidence: np.ndarray, enough: float, kind: int) -> None:
    """Make each cell at least of this kind, where there is enough evidence for it."""
    rows, columns = cells.shape
    for row in range(rows):
        for column in range(columns):
            found = np.uint8(kind) if element(evidence, row * columns + column) >= np.float32(enough) else np.uint8(0)
            cells[row, column] = maximum(cells[row, column], found)


@kernel
def clearance(free: np.ndarray, beyond: float, most: float) -> np.ndarray:
    """Each cell's distance, up to `most`, from the nearest that is not free. Cells outside the grid are `beyond` away.

    The rows are filled up with zeros to a multiple of 16.
    """
    rows, columns = free.shape
    stride = (columns + LANES - 1) // LANES * LANES
    distances = zeros((rows, stride), np.float32)
    for row in range(rows):
        for column in range(columns):
            distances[row, column] = np.float32(most) if element(free, row * columns + column) else np.float32(0)
    for x in range(0, stride, LANES):  # first within each column
        above = filled(beyond)
        for row in range(rows):
            above = minimum(above + 1, load(distances, row * stride + x))
            store(distances, row * stride + x, above)
        below = filled(beyond)
        for row in range(rows - 1, -1, -1):
            below = minimum(below + 1, load(distances, row * stride + x))
            store(distances, row * stride + x, below)
    squares = empty(3 * stride, np.float32)
    for x in range(3 * stride):
        squares[x] = beyond * beyond
    for row in range(rows):
        for x in range(columns):
            squares[stride + x] = distances[row, x] * distances[row, x]
        for x in range(0, stride, LANES):
            best = load(distances, row * stride + x)
            reach = minimum(np.intp(-one_lane(least(0 - best), 0)), stride)
            best = best * best
            for step in range(1, reach + 1):
                beside = minimum(load(squares, stride + x - step), load(squares, stride + x + step))
                best = minimum(best, beside + step * step)
            store(distances, row * stride + x, square_root(best))
    return distances


@kernel
def take_circle(room: np.ndarray, column: float, row: float, radius: float) -> None:
    """Lessen a `clearance`, so that no later circle overlaps this one."""
    rows, stride = room.shape
    across = empty(stride, np.float32)
    for x in range(stride):
        across[x] = (x - column) * (x - column)
    for y in range(rows):
        for x in range(0, stride, LANES):
            apart = square_root(load(across, x) + (y - row) * (y - row))
            store(room, y * stride + x, minimum(load(room, y * stride + x), apart - radius))


@kernel
def tally_around(cells: np.ndarray, places: np.ndarray, ahead: float, left: float, radius: float) -> np.ndarray:
    """For each kind: its cells within the radius of a place, those within half of that, and its nearest one's distance.

    `places` has a plane for ahead and one for left, with nan where a cell shows no ground.
    """
    rows, columns = cells.shape
    count = rows * columns
    squares = empty(count, np.float32)
    for at in range(count):
        along = element(places, at) - np.float32(ahead)
        across = element(places, count + at) - np.float32(left)
        squares[at] = along * along + across * across
    found = empty((3, KINDS), np.float64)
    outer = np.float32(radius * radius)
    inner = np.float32(radius * radius / 4)
    for kind in range(KINDS):
        within = within_inner = np.int32(0)
        for at in range(count):
            alike = element(cells, at) == np.uint8(kind)
            within = np.int32(within + np.int32(alike & (element(squares, at) < outer)))
            within_inner = np.int32(within_inner + np.int32(alike & (element(squares, at) < inner)))
        found[COUNT, kind] = within
        found[INNER_COUNT, kind] = within_inner
        found[NEAREST, kind] = np.inf
    for at in range(count):
        held = element(cells, at)
        if held >= TERRAIN and element(squares, at) < element(found, NEAREST * KINDS + held):
            found[NEAREST, held] = element(squares, at)
    for kind in range(KINDS):
        found[NEAREST, kind] = math.sqrt(found[NEAREST, kind])
    return found
