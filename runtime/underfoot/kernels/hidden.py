"""Which parts of a picture show nothing. Levels run from 0 to 255, and each result is a grid of cells."""

import numpy as np

from .arrays import element, empty, zeros
from .jit import inlined, kernel
from .lanes import LANES, Lanes, absolute, evens, filled, load, maximum, minimum, odds, one_lane, store, to_float

CELL = 8  # pixels of the picture to a side
BLOCKS = CELL // 2  # of 2x2 pixels, which average out most of a sensor's noise
LEVEL, DARKEST, DETAIL = range(3)  # the planes of a picture's looks

# Windows, as the cells that they reach down and across.
NEIGHBOURS = (1, 1)
SURROUNDINGS = (2, 2)
PATCH = (1, 2)
STRIP = (0, 2)
ROW = (0, 1000)
BAND = (1, 1000)

# Real ground has detail, and more of it the paler it is; dust and haze are pale and have little.
PALE = 170.0
PALEST = 185.0
PATCH_DETAIL = 1.3  # the least at the pale level, of 5x3 cells
BAND_DETAIL = 2.7  # and of three whole rows
DEAD_DETAIL = 0.2  # the least at any level, of five cells in a row
LEAST_BAND_DETAIL = 1.0  # and of three whole rows
WASHED_OUT = 250.0  # sunlit ground is that in streaks, so it counts only by the patch
SPECK = 25.0  # at the pale level; a pebble that stands out this much shows that its rows are in sight

# Flare fades smoothly from a bright core, where sunlit ground ends at an edge.
CORE_LEVEL = 220.0
CORE_DETAIL = 6.0
HALO_STEPS = 4  # cells that a halo is followed from its core
HALO_FALL = 15.0  # the least that its level falls at each
HALO_DARKEST = 80.0
HALO_RANGE = 90.0  # from a cell's level to its darkest block's
HALO_DETAIL = 0.12  # of a cell's level
HALO_SHARE = 0.5  # of 5x5 cells that must be halo
FLARE_REACH = 3  # cells that are hidden around those


@inlined
def _block_sums(picture: np.ndarray, y: int, x: int) -> Lanes:
    """The sums of 16 blocks in a row, from the block at `y` and `x` on."""
    width = picture.shape[1]
    at = 2 * (y * width + x)
    left = to_float(load(picture, at)) + to_float(load(picture, at + width))
    right = to_float(load(picture, at + LANES)) + to_float(load(picture, at + width + LANES))
    return evens(left, right) + odds(left, right)


@kernel
def cell_looks(picture: np.ndarray) -> np.ndarray:
    """Three planes: each cell's mean level, its darkest block's level and its detail.

    Detail is how far blocks bend from the line through those above and below, so that neither a slope of light
    nor a decoder's vertical smear has any. The picture's width is a multiple of 32.
    """
    height = picture.shape[0] // 2
    width = picture.shape[1] // 2
    blocks = empty((height, width), np.float32)
    for y in range(height):
        for x in range(0, width, LANES):
            store(blocks, y * width + x, _block_sums(picture, y, x))
    looks = empty((3, height // BLOCKS, width // BLOCKS), np.float32)
    for row in range(height // BLOCKS):
        for x in range(0, width, LANES):
            totals = bends = filled(0)
            darkest = filled(4 * 255)
            for y in range(row * BLOCKS, (row + 1) * BLOCKS):
                above = load(blocks, abs(y - 1) * width + x)
                here = load(blocks, y * width + x)
                below = load(blocks, (y + 1 if y + 1 < height else y - 1) * width + x)
                totals = totals + here
                darkest = minimum(darkest, here)
                bends = bends + absolute(above + below - 2 * here)
            for _ in range(2):  # each round joins neighbouring columns, until the first four lanes are whole cells
                totals = evens(totals, totals) + odds(totals, totals)
                darkest = minimum(evens(darkest, darkest), odds(darkest, darkest))
                bends = evens(bends, bends) + odds(bends, bends)
            for lane in range(LANES // BLOCKS):
                column = np.uintp(x // BLOCKS + lane)
                looks[LEVEL, row, column] = one_lane(totals, lane) / (CELL * CELL)
                looks[DARKEST, row, column] = one_lane(darkest, lane) / 4
                looks[DETAIL, row, column] = one_lane(bends, lane) / (CELL * CELL)
    return looks


@kernel
def look_past(body: np.ndarray, looks: np.ndarray) -> None:
    """Give the cells of the vehicle's body the mean looks of the rest of their row, or else of the row above."""
    planes, rows, columns = looks.shape
    for plane in range(planes):
        mean = np.float32(255)
        for row in range(rows):
            total = np.float32(0)
            count = 0
            for column in range(columns):
                if not body[row, column]:
                    total += looks[plane, row, column]
                    count += 1
            if count:
                mean = np.float32(total / count)
            for column in range(columns):
                if body[row, column]:
                    looks[plane, row, column] = mean


@kernel
def sharpest_specks(picture: np.ndarray, rows: int) -> np.ndarray:
    """For each row of cells, as a column: the most that any one pixel bends. The width is a multiple of 16."""
    height, width = picture.shape
    specks = zeros((rows, 1), np.float32)
    for y in range(1, height - 1):
        sharpest = filled(0)
        for at in range(y * width, (y + 1) * width, LANES):
            above = to_float(load(picture, at - width))
            below = to_float(load(picture, at + width))
            sharpest = maximum(sharpest, absolute(above + below - 2 * to_float(load(picture, at))))
        for _ in range(4):  # each round joins neighbouring lanes
            sharpest = maximum(evens(sharpest, sharpest), odds(sharpest, sharpest))
        row = y * rows // height
        specks[row, 0] = maximum(specks[row, 0], one_lane(sharpest, 0))
    return specks


@inlined
def _window(plane: np.ndarray, cell: tuple[int, int], reach: tuple[int, int]) -> tuple[float, float, int]:
    """The sum, the greatest and the count of the cells that lie within `reach` of one."""
    rows, columns = plane.shape
    row, column = cell
    down, across = reach
    top = maximum(row - down, 0)
    bottom = minimum(row + down + 1, rows)
    left = maximum(column - across, 0)
    right = minimum(column + across + 1, columns)
    total = greatest = np.float32(0)
    for y in range(top, bottom):
        for at in range(y * columns + left, y * columns + right):
            total += element(plane, at)
            greatest = maximum(greatest, element(plane, at))
    count = (bottom - top) * (right - left)
    return total, greatest, count  # type: ignore[return-value]


@inlined
def _mark(hidden: np.ndarray, rows: tuple[int, int], columns: tuple[int, int]) -> None:
    """Set the cells in these ranges, as far as they lie on the grid."""
    for y in range(np.uintp(maximum(rows[0], 0)), np.uintp(minimum(rows[1], hidden.shape[0]))):
        for x in range(np.uintp(maximum(columns[0], 0)), np.uintp(minimum(columns[1], hidden.shape[1]))):
            hidden[y, x] = 1


@inlined
def _paleness(level: float) -> float:
    """How much detail ground of this level has, against ground at the pale level."""
    return (level / PALE) * (level / PALE)


@kernel
def mark_featureless(looks: np.ndarray, specks: np.ndarray, hidden: np.ndarray) -> None:
    """Set the cells that have less detail than any real ground, as behind dust or in a stream that was cut."""
    levels = looks[LEVEL]
    details = looks[DETAIL]
    rows, columns = hidden.shape
    for row in range(rows):
        total, _, count = _window(details, (row, 0), BAND)
        band_detail = total / count
        total, _, count = _window(levels, (row, 0), ROW)
        band_level = total / count
        _, speck, _ = _window(specks, (row, 0), BAND)
        for column in range(columns):
            level = minimum(levels[row, column], PALEST)
            total, _, count = _window(details, (row, column), PATCH)
            bare_patch = total < count * PATCH_DETAIL * _paleness(level)
            paleness = _paleness(minimum(level, band_level))
            bare_band = band_detail < BAND_DETAIL * paleness and speck < SPECK * paleness
            if bare_patch or bare_band or band_detail < LEAST_BAND_DETAIL:
                hidden[row, column] = 1
            total, _, count = _window(details, (row, column), STRIP)
            if total < count * DEAD_DETAIL and levels[row, column] < WASHED_OUT:
                # The edge of a dead area passes for detail, so the cells above and beside it go too.
                _mark(hidden, (row - 2, row + 1), (column - 3, column + 4))


@kernel
def mark_flare(looks: np.ndarray, hidden: np.ndarray) -> None:
    """Set the cells in and around a glow."""
    levels = looks[LEVEL]
    darkest = looks[DARKEST]
    details = looks[DETAIL]
    rows, columns = hidden.shape
    glows = zeros((2, rows, columns), np.float32)  # the levels of the glow's cells: before a step, and after it
    halo = zeros((rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            if levels[row, column] > CORE_LEVEL:
                total, _, count = _window(details, (row, column), NEIGHBOURS)
                if total < CORE_DETAIL * count:
                    glows[0, row, column] = levels[row, column]
    for step in range(HALO_STEPS):
        before = glows[step % 2]
        after = glows[1 - step % 2]
        for row in range(rows):
            for column in range(columns):
                level = levels[row, column]
                after[row, column] = before[row, column]
                is_light = darkest[row, column] > maximum(HALO_DARKEST, level - HALO_RANGE)
                if is_light and details[row, column] < HALO_DETAIL * level:
                    _, brightest, _ = _window(before, (row, column), NEIGHBOURS)
                    if brightest > level + HALO_FALL:
                        after[row, column] = level
                        halo[row, column] = 1
    for row in range(rows):
        for column in range(columns):
            if halo[row, column]:
                total, _, _ = _window(halo, (row, column), SURROUNDINGS)
                if total > HALO_SHARE * 25:
                    down = row - FLARE_REACH, row + FLARE_REACH + 1
                    across = column - FLARE_REACH, column + FLARE_REACH + 1
                    _mark(hidden, down, across)


@inlined
def _covered(index: int, count: int, finer_count: int) -> tuple[np.uintp, np.uintp]:
    """The range of a finer grid's rows or columns that touch one of `count`."""
    return np.uintp(index * finer_count // count), np.uintp(((index + 1) * finer_count + count - 1) // count)


@kernel
def withdraw(memberships: np.ndarray, hidden: np.ndarray, free: np.ndarray) -> None:
    """Take the classes that are `free` out of hidden cells. Where one of them led, no class is left."""
    classes, rows, columns = memberships.shape
    down, across = hidden.shape
    for i in range(down):
        for j in range(across):
            if not hidden[i, j]:
                continue
            top, bottom = _covered(i, down, rows)
            left, right = _covered(j, across, columns)
            for row in range(top, bottom):
                for column in range(left, right):
                    best_free = best_other = np.float32(0)
                    for label in range(classes):
                        if free[label]:
                            best_free = maximum(best_free, memberships[label, row, column])
                            memberships[label, row, column] = 0
                        else:
                            best_other = maximum(best_other, memberships[label, row, column])
                    if best_free > best_other:
                        for label in range(classes):
                            memberships[label, row, column] = 0
