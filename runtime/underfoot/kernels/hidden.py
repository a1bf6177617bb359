"""Which parts of a picture show nothing. Levels run from 0 to 255, and each result is a grid of cells."""

import numpy as np

from .jit import inlined, kernel

CELL = 8  # pixels of the picture to a side
BLOCKS = CELL // 2  # of 2x2 pixels, which average out most of a sensor's noise

# Windows, as the cells that they reach down and across. Numba would compile a helper anew for each plain number.
NEIGHBOURS, SURROUNDINGS, PATCH, STRIP = np.array([(1, 1), (2, 2), (1, 2), (0, 2)])
ROW, BAND = np.array([(0, 1000), (1, 1000)])

# Real ground has detail, and more of it the paler it is; dust and haze are pale and have little.
PALE, PALEST = 170.0, 185.0
PATCH_DETAIL, BAND_DETAIL = 1.3, 2.7  # at the pale level: of 5x3 cells, and of three whole rows
DEAD_DETAIL, LEAST_BAND_DETAIL = 0.2, 1.0  # at any level: of five cells in a row, and of three whole rows
WASHED_OUT = 250.0  # sunlit ground is that in streaks, so it counts only by the patch
SPECK = 25.0  # at the pale level; a pebble that stands out this much shows that its rows are in sight

# Flare fades smoothly from a bright core, where sunlit ground ends at an edge.
CORE_LEVEL, CORE_DETAIL = 220.0, 6.0
HALO_STEPS, HALO_FALL, HALO_DARKEST, HALO_RANGE, HALO_DETAIL = 4, 15.0, 80.0, 90.0, 0.12
HALO_SHARE, FLARE_REACH = 0.5, 3  # of 5x5 cells that must be halo, and the cells hidden around those


@kernel
def cell_looks(picture: np.ndarray) -> np.ndarray:
    """Three planes: each cell's mean level, its darkest block's level and its detail.

    Detail is how far blocks bend from the line through those above and below, so that neither a slope of light
    nor a decoder's vertical smear has any.
    """
    height, width = picture.shape[0] // 2, picture.shape[1] // 2
    blocks = np.empty((height, width), np.int32)  # sums of four pixels
    for y in range(height):
        upper, lower, sums = picture[2 * y], picture[2 * y + 1], blocks[y]
        for x in range(width):
            sums[x] = np.int32(upper[2 * x]) + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
    looks = np.empty((3, height // BLOCKS, width // BLOCKS), np.float32)
    levels, darkest, bends = np.empty(width, np.int32), np.empty(width, np.int32), np.empty(width, np.int32)
    for row in range(height // BLOCKS):
        for x in range(width):
            levels[x], darkest[x], bends[x] = 0, 4 * 255, 0
        for y in range(row * BLOCKS, (row + 1) * BLOCKS):
            above, here, below = blocks[abs(y - 1)], blocks[y], blocks[y + 1 if y + 1 < height else y - 1]
            for x in range(width):
                levels[x] += here[x]
                darkest[x] = min(darkest[x], here[x])
                bends[x] += abs(above[x] + below[x] - 2 * here[x])
        for column in range(width // BLOCKS):
            total, least, bend = 0, 4 * 255, 0
            for step in range(BLOCKS):
                x = column * BLOCKS + step
                total += levels[x]
                least = min(least, darkest[x])
                bend += bends[x]
            looks[0, row, column] = total / CELL**2
            looks[1, row, column] = least / 4
            looks[2, row, column] = bend / CELL**2
    return looks


@kernel
def look_past(body: np.ndarray, looks: np.ndarray) -> None:
    """Gives the cells of the vehicle's body the mean looks of the rest of their row, or else of the row above."""
    for plane in looks:
        mean = np.float32(255)
        for row in range(len(body)):
            total, count = np.float32(0), 0
            for column in range(body.shape[1]):
                if not body[row, column]:
                    total += plane[row, column]
                    count += 1
            if count:
                mean = np.float32(total / count)
            for column in range(body.shape[1]):
                if body[row, column]:
                    plane[row, column] = mean


@kernel
def sharpest_specks(picture: np.ndarray, rows: int) -> np.ndarray:
    """For each row of cells, as a column: the most that any one pixel bends."""
    height, width = picture.shape
    specks = np.zeros((rows, 1), np.float32)
    for y in range(1, height - 1):
        above, here, below = picture[y - 1], picture[y], picture[y + 1]
        sharpest = np.int32(0)
        for x in range(width):
            sharpest = max(sharpest, np.int32(abs(np.int32(above[x]) + np.int32(below[x]) - 2 * np.int32(here[x]))))
        specks[y * rows // height, 0] = max(specks[y * rows // height, 0], sharpest)
    return specks


@inlined
def _window(plane: np.ndarray, row: int, column: int, reach: np.ndarray) -> tuple[float, float, int]:
    """The sum, the greatest and the count of the cells that lie within `reach` of one."""
    down, across = reach[0], reach[1]
    total, greatest, count = np.float32(0), np.float32(0), 0
    for y in range(np.uintp(max(row - down, 0)), np.uintp(min(row + down + 1, plane.shape[0]))):
        for x in range(np.uintp(max(column - across, 0)), np.uintp(min(column + across + 1, plane.shape[1]))):
            total += plane[y, x]
            greatest = max(greatest, plane[y, x])
            count += 1
    return total, greatest, count  # type: ignore[return-value]


@inlined
def _mark(hidden: np.ndarray, top: int, bottom: int, left: int, right: int) -> None:
    for y in range(np.uintp(max(top, 0)), np.uintp(min(bottom, hidden.shape[0]))):
        for x in range(np.uintp(max(left, 0)), np.uintp(min(right, hidden.shape[1]))):
            hidden[y, x] = 1


@kernel
def mark_featureless(looks: np.ndarray, specks: np.ndarray, hidden: np.ndarray) -> None:
    """Sets the cells that have less detail than any real ground, as behind dust or in a stream that was cut."""
    levels, details = looks[0], looks[2]
    rows, columns = hidden.shape
    middle = columns // 2
    for row in range(rows):
        total, _, count = _window(details, row, middle, BAND)
        band_detail = total / count
        band_level = _window(levels, row, middle, ROW)[0] / columns
        speck = _window(specks, row, middle, BAND)[1]
        for column in range(columns):
            level = min(levels[row, column], PALEST)
            total, _, count = _window(details, row, column, PATCH)
            if total < count * PATCH_DETAIL * (level / PALE) ** 2:
                hidden[row, column] = 1
            total, _, count = _window(details, row, column, STRIP)
            if total < count * DEAD_DETAIL and levels[row, column] < WASHED_OUT:
                # The edge of a dead area passes for detail, so the cells above and beside it go too.
                _mark(hidden, row - 2, row + 1, column - 3, column + 4)
            paleness = (min(level, band_level) / PALE) ** 2
            if band_detail < LEAST_BAND_DETAIL or (band_detail < BAND_DETAIL * paleness and speck < SPECK * paleness):
                hidden[row, column] = 1


@kernel
def mark_flare(looks: np.ndarray, hidden: np.ndarray) -> None:
    """Sets the cells in and around a glow."""
    levels, darkest, details = looks[0], looks[1], looks[2]
    rows, columns = hidden.shape
    glows = np.zeros((2, rows, columns), np.float32)  # the levels of the glow's cells: before a step, and after it
    halo = np.zeros((rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            if levels[row, column] > CORE_LEVEL:
                total, _, count = _window(details, row, column, NEIGHBOURS)
                if total < CORE_DETAIL * count:
                    glows[0, row, column] = levels[row, column]
    for step in range(HALO_STEPS):
        before, after = glows[step % 2], glows[1 - step % 2]
        for row in range(rows):
            for column in range(columns):
                level, least = levels[row, column], darkest[row, column]
                after[row, column] = before[row, column]
                soft = least > max(HALO_DARKEST, level - HALO_RANGE) and details[row, column] < HALO_DETAIL * level
                if soft and _window(before, row, column, NEIGHBOURS)[1] > level + HALO_FALL:
                    after[row, column], halo[row, column] = level, 1
    for row in range(rows):
        for column in range(columns):
            if halo[row, column] and _window(halo, row, column, SURROUNDINGS)[0] > HALO_SHARE * 25:
                _mark(hidden, row - FLARE_REACH, row + FLARE_REACH + 1, column - FLARE_REACH, column + FLARE_REACH + 1)


@kernel
def withdraw(memberships: np.ndarray, hidden: np.ndarray, free: np.ndarray) -> None:
    """Takes the classes that are `free` out of hidden cells. Where one of them led, no class is left."""
    classes, rows, columns = memberships.shape
    down, across = hidden.shape
    for i in range(down):
        for j in range(across):
            if not hidden[i, j]:
                continue
            for row in range(np.uintp(i * rows // down), np.uintp(-(-(i + 1) * rows // down))):
                for column in range(np.uintp(j * columns // across), np.uintp(-(-(j + 1) * columns // across))):
                    best_free = best_other = np.float32(0)
                    for k in range(classes):
                        if free[k]:
                            best_free = max(best_free, memberships[k, row, column])
                            memberships[k, row, column] = 0
                        else:
                            best_other = max(best_other, memberships[k, row, column])
                    if best_free > best_other:
                        for k in range(classes):
                            memberships[k, row, column] = 0
