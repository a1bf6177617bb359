"""Label maps onto the ground, and following a strip of one class."""

import math

import numpy as np

from .arrays import element, empty
from .jit import inlined, kernel
from .lanes import maximum, minimum

POOL = 4  # pixels across that are judged together
NOWHERE = -100.0  # far outside the picture
LEFT, RIGHT, TOP, BOTTOM = range(4)  # a box's sides, as shares of the picture
BESIDE, ON_STRIP = range(2)  # what a strip's map holds; anything else is not known
LONGEST_GAP = 3  # columns that a strip may vanish for


@inlined
def _in_picture(table: np.ndarray, extent: float, ray: tuple[float, float, float]) -> tuple[float, float]:
    """Where a ray meets the picture, which spans 0 to 1. NOWHERE if the calibration does not reach it."""
    x, y, z = ray
    middle = (len(table) - 1) / 2
    scale = middle / extent / (z + math.sqrt(x * x + y * y + z * z) + 1e-9)
    column = middle + x * scale
    row = middle + y * scale
    if not (0 <= column < 2 * middle and 0 <= row < 2 * middle):
        return NOWHERE, NOWHERE
    left = np.intp(column)
    top = np.intp(row)
    rightwards = column - left
    downwards = row - top
    across = down = 0.0
    for i in range(2):
        for j in range(2):
            at = 2 * ((top + i) * table.shape[1] + left + j)
            if element(table, at) <= NOWHERE:
                return NOWHERE, NOWHERE
            weight = (downwards if i else 1 - downwards) * (rightwards if j else 1 - rightwards)
            across += weight * element(table, at)
            down += weight * element(table, at + 1)
    return across, down


@inlined
def _turned(turns: np.ndarray, row: int, point: tuple[float, float, float]) -> float:
    """One row of a stack of 3x3 matrices, times the way to a point that lies some height below."""
    x, y, height = point
    return element(turns, 3 * row) * x + element(turns, 3 * row + 1) * y - element(turns, 3 * row + 2) * height


@kernel
def footprints(
    xs: np.ndarray,
    ys: np.ndarray,
    below: np.ndarray,
    reach: float,
    turns: np.ndarray,
    table: np.ndarray,
    extent: float,
) -> tuple[np.ndarray, np.ndarray]:
    """For each cell between those edges, the box of the picture that may show it, and whether all of it is shown.

    A box's left is negative for a cell that lies outside the picture or beyond `reach`. `turns` take ground
    directions to the camera's, one for each extreme of its tilt. `below` is how far each corner lies under the camera.
    """
    corners = empty((len(ys), len(xs), 4), np.float32)  # the box that each corner of a cell may lie in
    inside = empty((len(ys), len(xs)), np.bool_)
    for i in range(len(ys)):
        for j in range(len(xs)):
            point = xs[j], ys[i], below[i, j]
            left = top = -NOWHERE
            right = bottom = NOWHERE
            always_inside = True
            for row in range(0, 3 * len(turns), 3):
                ray = _turned(turns, row, point), _turned(turns, row + 1, point), _turned(turns, row + 2, point)
                u, v = _in_picture(table, extent, ray)
                always_inside &= 0 <= u < 1 and 0 <= v < 1
                if u > NOWHERE:
                    left = minimum(left, u)
                    right = maximum(right, u)
                    top = minimum(top, v)
                    bottom = maximum(bottom, v)
            inside[i, j] = always_inside
            corners[i, j, LEFT] = left
            corners[i, j, RIGHT] = right
            corners[i, j, TOP] = top
            corners[i, j, BOTTOM] = bottom
    boxes = empty((len(ys) - 1, len(xs) - 1, 4), np.float32)
    whole = empty((len(ys) - 1, len(xs) - 1), np.bool_)
    for i in range(len(ys) - 1):
        for j in range(len(xs) - 1):
            left = top = -NOWHERE
            right = bottom = NOWHERE
            within_reach = all_inside = True
            for row in range(i, i + 2):
                for column in range(j, j + 2):
                    at = 4 * (row * len(xs) + column)
                    left = minimum(left, element(corners, at + LEFT))
                    right = maximum(right, element(corners, at + RIGHT))
                    top = minimum(top, element(corners, at + TOP))
                    bottom = maximum(bottom, element(corners, at + BOTTOM))
                    within_reach &= xs[column] * xs[column] + ys[row] * ys[row] <= reach * reach
                    all_inside &= inside[row, column]
            shown = within_reach and left < 1 and right >= 0 and top < 1 and bottom >= 0
            boxes[i, j, LEFT] = maximum(left, 0) if shown else -1
            boxes[i, j, RIGHT] = minimum(right, 1)
            boxes[i, j, TOP] = maximum(top, 0)
            boxes[i, j, BOTTOM] = minimum(bottom, 1)
            whole[i, j] = within_reach and all_inside
    return boxes, whole


@inlined
def _pixel(share: float, pixels: int) -> int:
    """The pixel that lies this share of the way along a side."""
    return minimum(np.intp(share * pixels), pixels - 1)


@kernel
def worst_in_cells(
    labels: np.ndarray, boxes: np.ndarray, ranks: np.ndarray, found: np.ndarray, central: np.ndarray
) -> None:
    """Write the highest rank in each cell's box, by each of two rankings of the labels, and the label at its middle.

    `ranks` is labels x 2, and `found` is 2 x the cells. Cells that are not seen keep what they held.
    """
    height, width = labels.shape
    rows, columns, _ = boxes.shape
    highest = height
    for i in range(rows):
        for j in range(columns):
            if boxes[i, j, LEFT] >= 0:
                highest = minimum(highest, np.intp(boxes[i, j, TOP] * height))
    # Boxes are mostly tall and narrow, so columns run along memory.
    pooled = empty((2, (width + POOL - 1) // POOL, height), np.uint8)
    for y in range(highest, height):
        line = labels[y]
        for column in range(pooled.shape[1]):
            first = second = np.uint8(0)
            for x in range(POOL):
                label = line[np.uintp(minimum(column * POOL + x, width - 1))]
                first = maximum(first, ranks[label, 0])
                second = maximum(second, ranks[label, 1])
            pooled[0, column, y] = first
            pooled[1, column, y] = second
    for i in range(rows):
        for j in range(columns):
            if not boxes[i, j, LEFT] >= 0:
                continue
            left = _pixel(boxes[i, j, LEFT], width)
            right = _pixel(boxes[i, j, RIGHT], width)
            top = _pixel(boxes[i, j, TOP], height)
            bottom = _pixel(boxes[i, j, BOTTOM], height)
            central[i, j] = labels[(top + bottom + 1) // 2, (left + right + 1) // 2]
            first = second = np.uint8(0)
            for column in range(np.uintp(left // POOL), np.uintp(right // POOL + 1)):
                for y in range(np.uintp(top), np.uintp(bottom + 1)):
                    first = maximum(first, pooled[0, column, y])
                    second = maximum(second, pooled[1, column, y])
            found[0, i, j] = first
            found[1, i, j] = second


@inlined
def _nearest_run(strip: np.ndarray, column: int, row: float, touching: tuple[int, int]) -> tuple[int, int]:
    """The first and last row of the column's run that is nearest to `row`, of those touching these rows; else -1."""
    low, high = touching
    nearest = np.inf
    start = end = -1
    y = maximum(low - 1, 0)
    while y > 0 and strip[y, column] == ON_STRIP:  # back to where that run starts
        y -= 1
    while y < minimum(high + 2, len(strip)):
        first = y
        while y < len(strip) and strip[y, column] == ON_STRIP:
            y += 1
        distance = maximum(maximum(first - row, row - (y - 1)), 0)
        if y > first and y >= low and distance < nearest:
            nearest = distance
            start = first
            end = y - 1
        y += 1
    return start, end


@kernel
def follow_strip(strip: np.ndarray, row: float) -> np.ndarray:
    """The middle of a strip that runs along the columns, as column and row, from the run nearest to `row`.

    `strip` is 1 on it, 0 beside it and 2 where nothing is known. A column counts only if both edges are seen.
    """
    rows, columns = strip.shape
    middles = empty((columns, 2), np.float32)
    count = gap = 0
    last_run = 0, rows - 1
    for column in range(columns):
        start, end = _nearest_run(strip, column, row=row, touching=last_run)
        if start < 0:
            if count:
                gap += 1
            if gap > LONGEST_GAP:
                break
            continue
        gap = 0
        if start > 0 and end < rows - 1 and strip[start - 1, column] == BESIDE and strip[end + 1, column] == BESIDE:
            last_run = start, end
            row = (start + end) / 2
            middles[count, 0] = column
            middles[count, 1] = row
            count += 1
    return middles[:count]
