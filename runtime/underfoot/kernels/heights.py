"""From points or a depth image to the heights in each cell of a grid. Its x runs along the columns."""

import math

import numpy as np

from .arrays import element, empty, zeros
from .jit import inlined, kernel
from .lanes import maximum, minimum

LOW, TOP, GROUND = range(3)  # what is found of a cell
FRONT, HALF_WIDTH, TALL, RISE = range(4)  # what is known of the vehicle
CHUNK = 1024  # points, whose cells stay in the nearest cache
SPARE_CELLS = 16  # take the points that lie off the grid by turns, so that none waits for the one before


@kernel
def depth_points(depth: np.ndarray, pixels: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """The point that each of these flat indices shows, where its ray is for a depth of one. A hole gives nan."""
    points = empty((len(pixels), 3), np.float32)
    for index in range(len(pixels)):
        metres = element(depth, np.intp(pixels[np.uintp(index)]))
        metres = metres if metres > 0 else np.float32(np.nan)
        for axis in range(3):
            points[np.uintp(index), np.uintp(axis)] = metres * element(rays, 3 * index + axis)
    return points


@kernel
def cell_heights(
    points: np.ndarray, placing: np.ndarray, rows: int, columns: int, cell_m: float, vehicle: np.ndarray
) -> np.ndarray:
    """Each cell's lowest point, its highest that the vehicle would meet, and the height of the ground there.

    `placing` is a 3x4 matrix from the points to the vehicle's axes, whose origin lies in the middle of the first
    column's edge. A cell with no point, or only with some overhead, has the lowest inf and the highest -inf.
    """
    count = len(points)
    nowhere = rows * columns
    low = empty(nowhere + SPARE_CELLS, np.float32)
    top = empty(nowhere + SPARE_CELLS, np.float32)
    for cell in range(nowhere + SPARE_CELLS):
        low[cell] = np.inf
        top[cell] = -np.inf
    # Only the ground under a high point can tell it from a branch, so those wait.
    high_cells = empty(count + 1, np.uint32)
    high_heights = empty(count + 1, np.float32)
    high_count = np.uintp(0)
    cells = empty(CHUNK, np.uint32)
    heights = empty(CHUNK, np.float32)
    per_metre = np.float32(1 / cell_m)
    middle = np.float32(rows / 2)
    front, half_width, tall = vehicle[FRONT], vehicle[HALF_WIDTH], vehicle[TALL]
    xx, xy, xz, x0 = placing[0, 0], placing[0, 1], placing[0, 2], placing[0, 3]
    yx, yy, yz, y0 = placing[1, 0], placing[1, 1], placing[1, 2], placing[1, 3]
    zx, zy, zz, z0 = placing[2, 0], placing[2, 1], placing[2, 2], placing[2, 3]
    for first in range(0, count, CHUNK):  # neither loop has a branch, since a wood's points defy prediction
        size = minimum(CHUNK, count - first)
        for index in range(size):
            at = 3 * (first + index)
            a, b, c = element(points, at), element(points, at + 1), element(points, at + 2)
            x = xx * a + xy * b + xz * c + x0
            y = yx * a + yy * b + yz * c + y0
            column = x * per_metre
            row = y * per_metre + middle
            is_on_grid = (column >= 0) & (column < np.float32(columns)) & (row >= 0) & (row < np.float32(rows))
            is_body = (x <= front) & (y <= half_width) & (y >= -half_width)
            counts = is_on_grid & ~is_body
            whole_row = np.int32(row if counts else np.float32(rows))
            whole_column = np.int32(column if counts else np.float32(0))
            spare = np.int32(0) if counts else np.int32(index & (SPARE_CELLS - 1))
            cells[np.uintp(index)] = np.int32(whole_row * np.int32(columns)) + whole_column + spare
            heights[np.uintp(index)] = zx * a + zy * b + zz * c + z0 if counts else np.float32(0)
        for index in range(size):
            height = heights[np.uintp(index)]
            place = cells[np.uintp(index)]
            is_high = height > tall
            low[place] = minimum(low[place], height)
            top[place] = maximum(top[place], np.float32(-np.inf) if is_high else height)
            high_cells[high_count] = place
            high_heights[high_count] = height
            high_count += np.uintp(is_high)

    # The ground is followed outwards from the vehicle. It may fall freely, but rises no faster than can be climbed.
    found = empty((3, rows, columns), np.float32)
    unmeasured_m = empty((rows, columns), np.float32)
    ceiling = empty(nowhere, np.float32)
    for j in range(columns):
        for turn in range(rows):
            i = rows // 2 + turn // 2 if turn % 2 == 0 else rows // 2 - 1 - turn // 2
            aside = i - middle + 0.5
            farthest = maximum(math.fabs(aside), j + 0.5)
            before_i = np.intp(i - aside / farthest + 0.5)
            before_j = np.intp(j - (j + 0.5) / farthest + 0.5)
            is_first = j == 0 and turn < 2
            ground = 0.0 if is_first else found[GROUND, before_i, maximum(before_j, 0)]
            gap_m = cell_m + (0.0 if is_first else unmeasured_m[before_i, maximum(before_j, 0)])
            cell = i * columns + j
            if low[cell] > maximum(ground, 0.0) + tall:
                low[cell] = np.inf
            elif low[cell] < np.inf:
                ground = minimum(np.float64(low[cell]), ground + vehicle[RISE] * gap_m)
                gap_m = 0.0
            found[LOW, i, j] = low[cell]
            found[GROUND, i, j] = ground
            unmeasured_m[i, j] = gap_m
            ceiling[cell] = maximum(ground, 0.0) + tall

    for number in range(high_count):
        if high_heights[number] <= ceiling[high_cells[number]]:
            top[high_cells[number]] = maximum(top[high_cells[number]], high_heights[number])
    for i in range(rows):
        for j in range(columns):
            found[TOP, i, j] = top[i * columns + j]
    return found


@inlined
def _at(heights: np.ndarray, row: int, column: int) -> float:
    """Beyond the grid, as in a hole, it is inf."""
    rows, columns = heights.shape
    return heights[row, column] if 0 <= row < rows and 0 <= column < columns else np.inf


@inlined
def _lower_end(low: np.ndarray, row: int, column: int, down: int, across: int, most: int) -> float:
    """Of the run of empty cells through this one, in one direction; inf if it is longer than `most`."""
    before = after = 1
    while before <= most and _at(low, row - before * down, column - before * across) == np.inf:
        before += 1
    while before + after <= most + 1 and _at(low, row + after * down, column + after * across) == np.inf:
        after += 1
    if before + after > most + 1:
        return np.inf
    first = _at(low, row - before * down, column - before * across)
    return minimum(first, _at(low, row + after * down, column + after * across))


@kernel
def bridged(low: np.ndarray, most: int) -> np.ndarray:
    """With each run of at most so many empty cells, along x or y, as low as the lower of its ends."""
    rows, columns = low.shape
    filled = empty((rows, columns), np.float32)
    for i in range(rows):
        for j in range(columns):
            filled[i, j] = low[i, j]
            if low[i, j] == np.inf:
                along = _lower_end(low, i, j, 0, 1, most)
                filled[i, j] = along if along < np.inf else _lower_end(low, i, j, 1, 0, most)
    return filled


@inlined
def _steady_rise(before: float, here: float, after: float) -> float:
    """The lesser of two rises in a row. With one alone, a cell is beside a step and not on a slope."""
    if before == np.inf or after == np.inf or (here - before) * (after - here) <= 0:
        return 0.0
    return minimum(math.fabs(here - before), math.fabs(after - here))


@kernel
def beyond_limits(
    heights: np.ndarray, base: np.ndarray, noise: np.ndarray, step: float, cell_rise: float, reach: int
) -> tuple[np.ndarray, np.ndarray]:
    """The cells with a step up or a steep slope, and those at the foot of a drop.

    `base` is the lowest points without what stands on them, and inf in a hole. `cell_rise` is the most that can be
    climbed in one cell, and a slope is measured over `reach` cells to each side. `noise` adds to each limit.
    """
    low = heights[LOW]
    rows, columns = low.shape
    standing = zeros((rows, columns), np.bool_)
    falling = zeros((rows, columns), np.bool_)
    for i in range(rows):
        for j in range(columns):
            if low[i, j] == np.inf:
                continue
            along = _steady_rise(_at(base, i, j - reach), base[i, j], _at(base, i, j + reach))
            across = _steady_rise(_at(base, i - reach, j), base[i, j], _at(base, i + reach, j))
            is_steep = math.sqrt(along * along + across * across) > reach * cell_rise + noise[i, j]
            standing[i, j] = is_steep or heights[TOP, i, j] - base[i, j] > step + noise[i, j]
            ledge = maximum(step + noise[i, j], cell_rise)
            for row, column in ((i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)):
                if _at(low, row, column) < np.inf:
                    standing[i, j] |= low[i, j] - low[row, column] > ledge
                    falling[i, j] |= heights[GROUND, row, column] - low[i, j] > ledge
    return standing, falling
