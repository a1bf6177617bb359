"""What the loop computes from one frame to the next."""

import numpy as np

from .arrays import element, empty, zeros
from .jit import inlined, kernel
from .lanes import LANES, absolute, filled, load, maximum, minimum, one_lane, store, to_float

DIM = 16  # levels added to a pixel's brightness, so that noise in the dark is no change
TAIL = 0.02  # of a picture's pixels, that are too few to count as its darkest or brightest


@inlined
def _write_changes(picture: np.ndarray, past_picture: np.ndarray, changes: np.ndarray) -> None:
    """Write, inside a border of one pixel, each pixel's greatest change in any plane as a share of its brightness."""
    planes, height, width = picture.shape
    for y in range(height):
        for x in range(0, width, LANES):
            most = filled(0)
            for plane in range(planes):
                at = (plane * height + y) * width + x
                now = to_float(load(picture, at))
                before = to_float(load(past_picture, at))
                most = maximum(most, absolute(now - before) / (maximum(now, before) + DIM))
            store(changes, (y + 1) * (width + 2) + x + 1, most)


@kernel
def blend(
    current: np.ndarray,
    past: np.ndarray,
    picture: np.ndarray,
    past_picture: np.ndarray,
    keep: float,
    jump: float,
    change: float,
) -> np.ndarray:
    """Memberships that keep up to `keep` of the past. Both widths are multiples of 16.

    A cell keeps none once a class's share moves by `jump`, or once the small picture under or beside it
    changes by `change` of its brightness.
    """
    classes, rows, columns = current.shape
    _, height, width = picture.shape
    cells = rows * columns
    stride = width + 2
    changes = zeros((height + 2, stride), np.float32)
    _write_changes(picture, past_picture, changes)
    under = empty(columns, np.intp)  # the picture's column under each of the grid's
    for column in range(columns):
        under[column] = (2 * column + 1) * width // (2 * columns)
    around_pixels = empty(width, np.float32)
    around_cells = empty(columns, np.float32)
    blended = empty(current.shape, np.float32)
    for row in range(rows):
        y = (2 * row + 1) * height // (2 * rows)
        for x in range(0, width, LANES):
            most = filled(0)
            for i in range(3):
                for j in range(3):
                    most = maximum(most, load(changes, (y + i) * stride + x + j))
            store(around_pixels, x, most)
        for column in range(columns):
            around_cells[column] = element(around_pixels, under[column])
        for column in range(0, columns, LANES):
            cell = row * columns + column
            unrest = load(around_cells, column) * (1 / change)  # 1 where nothing is kept
            for label in range(classes):
                at = label * cells + cell
                unrest = maximum(unrest, absolute(load(current, at) - load(past, at)) * (1 / jump))
            kept = keep * minimum(maximum(2 - 2 * unrest, 0), 1)
            for label in range(classes):
                at = label * cells + cell
                store(blended, at, load(current, at) + kept * (load(past, at) - load(current, at)))
    return blended


@inlined
def _distance_from_two(picture: np.ndarray, row: int, others: tuple[int, int]) -> float:
    """The sum of each pixel's distance from the average of those in two other rows. Rows count through the planes."""
    width = picture.shape[2]
    distances = filled(0)
    for x in range(0, width, LANES):
        both = to_float(load(picture, others[0] * width + x)) + to_float(load(picture, others[1] * width + x))
        distances = distances + absolute(to_float(load(picture, row * width + x)) - both * 0.5)
    total = np.float32(0)
    for lane in range(LANES):
        total += one_lane(distances, lane)
    return total  # type: ignore[return-value]


@kernel
def exposure(picture: np.ndarray) -> tuple[int, int, float, float]:
    """A small picture's darkest and brightest level bar 2%, its detail, and its overall contrast.

    The last two are a pixel's mean distance from the average of two others: those above and below it, or two
    far away. The width is a multiple of 16.
    """
    planes, height, width = picture.shape
    top = planes // 2 * height  # of the green plane, or the only one
    pixels = (height - 2) * width
    near = far = 0.0
    for y in range(1, height - 1):
        near += _distance_from_two(picture, top + y, (top + y - 1, top + y + 1))
        distant = top + (y + height // 3) % height, top + (y + 2 * height // 3) % height
        far += _distance_from_two(picture, top + y, distant)
    counts = zeros(256, np.int32)
    for at in range((top + 1) * width, (top + 1) * width + pixels):
        counts[element(picture, at)] += 1
    darkest = brightest = 0
    up_to = 0
    for level in range(256):
        up_to += counts[level]
        if up_to >= (1 - TAIL) * pixels:
            break
        brightest = level + 1
        if up_to < TAIL * pixels:
            darkest = level + 1
    return darkest, brightest, near / pixels, far / pixels


@kernel
def tile_prints(lines: np.ndarray, pixel_bytes: int, tiles: int, rows_each: int) -> np.ndarray:
    """A checksum of a few rows of each tile of a frame's bytes, or 0 where each pixel is like the next."""
    height, stride = lines.shape
    width = stride - pixel_bytes
    prints = empty(tiles * tiles, np.uint32)
    for down in range(tiles):
        for across in range(tiles):
            checksum = np.uint32(0)
            unlike = np.uint8(0)
            for row in range(down * rows_each, (down + 1) * rows_each):
                start = (2 * row + 1) * height // (2 * tiles * rows_each) * stride
                for x in range(across * width // tiles, (across + 1) * width // tiles):
                    byte = element(lines, start + x)
                    checksum = np.uint32(checksum + np.uint32(byte) * np.uint32(x + row + 1))
                    unlike = np.uint8(unlike | (byte ^ element(lines, start + x + pixel_bytes)))
            prints[down * tiles + across] = checksum if unlike else 0
    return prints
