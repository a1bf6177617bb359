"""Colour and texture statistics on a dense grid.

Every statistic is a ratio of brightnesses, so exposure cancels, squeezed into -1 to 1,
so that it survives 8-bit quantisation.
"""

import numpy as np

from .arrays import empty
from .halve import halve
from .jit import inlined, kernel
from .lanes import LANES, Lanes, absolute, evens, filled, load, maximum, minimum, odds, one_lane, store, to_float

CELL = 4  # pixels of the working picture along a cell's side
GREY_FEATURES = 16
COLOUR_FEATURES = 20
DARK = 0.25  # levels added to denominators, so that black stays finite
TEXTURE_KNEE = 0.12  # the contrast that a texture feature reports as halfway

# Where each statistic lies among the features.
CONTRAST = 0  # against the whole frame
BRIGHTNESS = 1  # against the brightest cell
FINE_TEXTURE = 2  # four of them: across, down and along both diagonals
COARSE_TEXTURE = 6  # the same four, at half the size
DARKEST = 10
BRIGHTEST = 11
GRADIENT_ACROSS = 12
GRADIENT_DOWN = 13
TWIST = 14  # one diagonal against the other
HEIGHT = 15  # in the frame; in a picture with no sky above, the plain level
BLUENESS = 16
REDNESS = 17
BALANCED_BLUENESS = 18  # had the camera balanced the whole frame to grey
BALANCED_REDNESS = 19


@inlined
def _pair_sums(array: np.ndarray, at: int) -> Lanes:
    """Of 32 values in a row, the sum of each two."""
    left = load(array, at)
    right = load(array, at + LANES)
    return evens(left, right) + odds(left, right)


@inlined
def _quarters(array: np.ndarray, at: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Of 64 values in a row, those in the first, second, third and fourth column of each cell."""
    left = load(array, at), load(array, at + LANES)
    right = load(array, at + 2 * LANES), load(array, at + 3 * LANES)
    even = evens(*left), evens(*right)
    odd = odds(*left), odds(*right)
    return evens(*even), evens(*odd), odds(*even), odds(*odd)


@inlined
def _squeezed(amount: Lanes, knee: Lanes) -> Lanes:
    """From -1 to 1, and halfway there at `knee`."""
    return amount / (absolute(amount) + knee)


@inlined
def _repeat_edges(padded: np.ndarray) -> None:
    """Fill a border of one pixel with the pixels next to it."""
    rows, columns = padded.shape
    for y in range(1, rows - 1):
        padded[y, 0] = padded[y, 1]
        padded[y, columns - 1] = padded[y, columns - 2]
    for block in range(0, columns, LANES):
        x = minimum(block, columns - LANES)
        store(padded, x, load(padded, columns + x))
        store(padded, (rows - 1) * columns + x, load(padded, (rows - 2) * columns + x))


@inlined
def _write_greys(picture: np.ndarray, fine: np.ndarray, coarse: np.ndarray) -> None:
    """Write the picture in grey, at its own size and at half of it, each with a border of one pixel."""
    planes, height, width = picture.shape
    fine_stride = fine.shape[1]
    coarse_stride = coarse.shape[1]
    for y in range(height):
        for x in range(0, width, LANES):
            grey = to_float(load(picture, (planes // 2 * height + y) * width + x))
            if planes == 3:
                blue = to_float(load(picture, y * width + x))
                red = to_float(load(picture, (2 * height + y) * width + x))
                grey = grey * 0.5 + (blue + red) * 0.25
            store(fine, (y + 1) * fine_stride + x + 1, grey)
    for y in range(height // 2):
        for x in range(0, width // 2, LANES):
            at = (2 * y + 1) * fine_stride + 2 * x + 1
            mean = (_pair_sums(fine, at) + _pair_sums(fine, at + fine_stride)) * 0.25
            store(coarse, (y + 1) * coarse_stride + x + 1, mean)
    _repeat_edges(fine)
    _repeat_edges(coarse)


@inlined
def _survey(means: np.ndarray, frame_means: np.ndarray) -> np.float32:
    """Write the mean of each plane, and return the highest value in any."""
    planes, rows, columns = means.shape
    cells = rows * columns
    peak = np.float32(0)
    for plane in range(planes):
        totals = filled(0)
        peaks = filled(0)
        for at in range(plane * cells, (plane + 1) * cells, LANES):
            totals = totals + load(means, at)
            peaks = maximum(peaks, load(means, at))
        total = np.float32(0)
        for lane in range(LANES):
            total += one_lane(totals, lane)
            peak = maximum(peak, one_lane(peaks, lane))
        frame_means[plane] = total / cells
    return peak


@inlined
def _write_differences(padded: np.ndarray, top: int, rows: int, sums: np.ndarray) -> None:
    """Write the column sums of absolute differences across, down and along both diagonals."""
    stride = padded.shape[1]
    width = stride - 2
    for x in range(0, width, LANES):
        across = down = falling = rising = filled(0)
        for y in range(top, top + rows):
            at = (y + 1) * stride + x + 1
            here = load(padded, at)
            across = across + absolute(load(padded, at + 1) - here)
            down = down + absolute(load(padded, at + stride) - here)
            falling = falling + absolute(load(padded, at + stride + 1) - here)
            rising = rising + absolute(load(padded, at + stride - 1) - here)
        store(sums, x, across)
        store(sums, width + x, down)
        store(sums, 2 * width + x, falling)
        store(sums, 3 * width + x, rising)


@inlined
def _write_extremes(padded: np.ndarray, top: int, extremes: np.ndarray) -> None:
    """Write the least of each column in a row of cells, and then the greatest of each."""
    stride = padded.shape[1]
    width = stride - 2
    for x in range(0, width, LANES):
        least = most = load(padded, (top + 1) * stride + x + 1)
        for y in range(2, CELL + 1):
            grey = load(padded, (top + y) * stride + x + 1)
            least = minimum(least, grey)
            most = maximum(most, grey)
        store(extremes, x, least)
        store(extremes, width + x, most)


@kernel
def cell_statistics(picture: np.ndarray, guide: np.ndarray, upright: bool) -> np.ndarray:
    """Features x rows x columns, from a grey or BGR picture and its half-size copy."""
    planes, height, width = picture.shape
    rows = height // CELL
    columns = width // CELL
    cells = rows * columns
    features = empty((COLOUR_FEATURES if planes == 3 else GREY_FEATURES, rows, columns), np.float32)

    coarse_stride = width // 2 + 2
    fine = empty((height + 2, width + 2), np.float32)
    coarse = empty((height // 2 + 2, coarse_stride), np.float32)
    _write_greys(picture, fine, coarse)

    means = empty((planes, rows, columns), np.float32)
    halve(guide, means)
    frame_means = empty(planes, np.float64)
    per_peak = 2 / (_survey(means, frame_means) + DARK)
    frame_blue = frame_means[0]
    frame_green = frame_means[planes // 2]
    frame_red = frame_means[planes - 1]
    frame_grey = filled(0.5 * frame_green + 0.25 * (frame_blue + frame_red))
    blue_gain = (frame_green + DARK) / (frame_blue + DARK)
    red_gain = (frame_green + DARK) / (frame_red + DARK)

    fine_sums = empty((4, width), np.float32)
    coarse_sums = empty((4, width // 2), np.float32)
    extremes = empty((2, width), np.float32)
    for row in range(rows):
        _write_differences(fine, top=CELL * row, rows=CELL, sums=fine_sums)
        _write_differences(coarse, top=2 * row, rows=2, sums=coarse_sums)
        _write_extremes(fine, CELL * row, extremes)
        for column in range(0, columns, LANES):
            cell = row * columns + column
            at = (2 * row + 1) * coarse_stride + 2 * column + 1
            upper = load(coarse, at), load(coarse, at + LANES)
            lower = load(coarse, at + coarse_stride), load(coarse, at + coarse_stride + LANES)
            upper_left = evens(*upper)
            upper_right = odds(*upper)
            lower_left = evens(*lower)
            lower_right = odds(*lower)
            grey = (upper_left + upper_right + lower_left + lower_right) * 0.25
            knee = (grey + frame_grey * 0.1 + DARK) * TEXTURE_KNEE
            store(features, CONTRAST * cells + cell, (grey - frame_grey) / (grey + frame_grey + DARK))
            store(features, BRIGHTNESS * cells + cell, grey * per_peak - 1)

            for direction in range(4):
                a, b, c, d = _quarters(fine_sums, direction * width + CELL * column)
                store(features, (FINE_TEXTURE + direction) * cells + cell, 2 * _squeezed(a + b + c + d, knee * 16) - 1)
                total = _pair_sums(coarse_sums, direction * width // 2 + 2 * column)
                store(features, (COARSE_TEXTURE + direction) * cells + cell, 2 * _squeezed(total, knee * 4) - 1)

            a, b, c, d = _quarters(extremes, CELL * column)
            darkest = minimum(minimum(a, b), minimum(c, d))
            store(features, DARKEST * cells + cell, 2 * _squeezed(grey - darkest, knee * 2) - 1)
            a, b, c, d = _quarters(extremes, width + CELL * column)
            brightest = maximum(maximum(a, b), maximum(c, d))
            store(features, BRIGHTEST * cells + cell, 2 * _squeezed(brightest - grey, knee * 2) - 1)

            across = (upper_right + lower_right) - (upper_left + lower_left)
            down = (lower_left + lower_right) - (upper_left + upper_right)
            twist = (upper_left + lower_right) - (upper_right + lower_left)
            store(features, GRADIENT_ACROSS * cells + cell, _squeezed(across, knee * 4))
            store(features, GRADIENT_DOWN * cells + cell, _squeezed(down, knee * 4))
            store(features, TWIST * cells + cell, _squeezed(twist, knee * 4))
            place = filled((2 * row + 1) / rows - 1) if upright else grey * (2 / 255) - 1
            store(features, HEIGHT * cells + cell, place)

            if planes == 3:
                blue = load(means, cell)
                green = load(means, cells + cell)
                red = load(means, 2 * cells + cell)
                colour_knee = knee * 1.5
                store(features, BLUENESS * cells + cell, _squeezed(blue - green, colour_knee))
                store(features, REDNESS * cells + cell, _squeezed(red - green, colour_knee))
                store(features, BALANCED_BLUENESS * cells + cell, _squeezed(blue * blue_gain - green, colour_knee))
                store(features, BALANCED_REDNESS * cells + cell, _squeezed(red * red_gain - green, colour_knee))
    return features
