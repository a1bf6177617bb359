"""Colour and texture statistics on a dense grid.

Every statistic is a ratio of brightnesses, so exposure cancels, squeezed into -1 to 1,
so that it survives 8-bit quantisation.
"""

import numpy as np

from .halve import halved
from .jit import inlined, kernel
from .lanes import LANES, Lanes, absolute, evens, filled, load, maximum, minimum, odds, store, to_float

CELL = 4  # pixels of the working picture along a cell's side
GREY_FEATURES = 16
COLOUR_FEATURES = 20
DARK = 0.25  # levels added to denominators, so that black stays finite
TEXTURE_KNEE = 0.12  # the contrast that a texture feature reports as halfway


@inlined
def _pair_sums(array: np.ndarray, at: int) -> Lanes:
    a, b = load(array, at), load(array, at + LANES)
    return evens(a, b) + odds(a, b)


@inlined
def _quarters(array: np.ndarray, at: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Of 64 values in a row, those in the first, second, third and fourth column of each cell."""
    a, b, c, d = load(array, at), load(array, at + LANES), load(array, at + 2 * LANES), load(array, at + 3 * LANES)
    even_ab, even_cd, odd_ab, odd_cd = evens(a, b), evens(c, d), odds(a, b), odds(c, d)
    return evens(even_ab, even_cd), evens(odd_ab, odd_cd), odds(even_ab, even_cd), odds(odd_ab, odd_cd)


@inlined
def _contrast(a: Lanes, b: Lanes) -> Lanes:
    return (a - b) / (a + b + DARK)


@inlined
def _squeezed(amount: Lanes, knee: Lanes) -> Lanes:
    return amount / (absolute(amount) + knee)


@inlined
def _repeat_edges(padded: np.ndarray) -> None:
    rows, columns = padded.shape
    for y in range(1, rows - 1):
        padded[y, 0], padded[y, columns - 1] = padded[y, 1], padded[y, columns - 2]
    for x in range(columns):
        padded[0, x], padded[rows - 1, x] = padded[1, x], padded[rows - 2, x]


@inlined
def _differences(padded: np.ndarray, top: int, rows: int, sums: np.ndarray) -> None:
    """Column sums of absolute differences across, down and along both diagonals."""
    stride, width = padded.shape[1], padded.shape[1] - 2
    for x in range(0, width, LANES):
        across = down = falling = rising = filled(0)
        for y in range(top, top + rows):
            at = (y + 1) * stride + x + 1
            here = load(padded, at)
            across = across + absolute(load(padded, at + 1) - here)
            down = down + absolute(load(padded, at + stride) - here)
            falling = falling + absolute(load(padded, at + stride + 1) - here)
            rising = rising + absolute(load(padded, at + stride - 1) - here)
        for direction, total in enumerate((across, down, falling, rising)):
            store(sums, direction * width + x, total)


@kernel
def cell_statistics(picture: np.ndarray, guide: np.ndarray, upright: bool) -> np.ndarray:
    """Features x rows x columns, from a grey or BGR picture and its half-size copy."""
    planes, height, width = picture.shape
    rows, columns = height // CELL, width // CELL
    features = np.empty((COLOUR_FEATURES if planes == 3 else GREY_FEATURES, rows, columns), np.float32)
    grid = rows * columns

    fine = np.empty((height + 2, width + 2), np.float32)
    coarse = np.empty((height // 2 + 2, width // 2 + 2), np.float32)
    for y in range(height):
        for x in range(0, width, LANES):
            grey = to_float(load(picture, (planes // 2 * height + y) * width + x))
            if planes == 3:
                blue, red = load(picture, y * width + x), load(picture, (2 * height + y) * width + x)
                grey = grey * 0.5 + (to_float(blue) + to_float(red)) * 0.25
            store(fine, (y + 1) * (width + 2) + x + 1, grey)
    for y in range(height // 2):
        for x in range(0, width // 2, LANES):
            at = (2 * y + 1) * (width + 2) + 2 * x + 1
            store(
                coarse,
                (y + 1) * (width // 2 + 2) + x + 1,
                (_pair_sums(fine, at) + _pair_sums(fine, at + width + 2)) * 0.25,
            )
    _repeat_edges(fine)
    _repeat_edges(coarse)

    means = halved(guide)
    totals = np.zeros((planes, LANES), np.float32)
    peaks = np.zeros(LANES, np.float32)
    for plane in range(planes):
        for at in range(plane * grid, (plane + 1) * grid, LANES):
            store(totals, plane * LANES, load(totals, plane * LANES) + load(means, at))
            store(peaks, 0, maximum(load(peaks, 0), load(means, at)))
    frame_blue, frame_green, frame_red = (
        totals[0].sum() / grid,
        totals[planes // 2].sum() / grid,
        totals[-1].sum() / grid,
    )
    frame_grey = filled(0.5 * frame_green + 0.25 * (frame_blue + frame_red))
    blue_gain, red_gain = (frame_green + DARK) / (frame_blue + DARK), (frame_green + DARK) / (frame_red + DARK)
    per_peak = 2 / (peaks.max() + DARK)

    fine_sums = np.empty(4 * width, np.float32)
    coarse_sums = np.empty(2 * width, np.float32)
    extremes = np.empty(2 * width, np.float32)
    for row in range(rows):
        _differences(fine, CELL * row, CELL, fine_sums)
        _differences(coarse, 2 * row, 2, coarse_sums)
        for x in range(0, width, LANES):
            least = most = load(fine, (CELL * row + 1) * (width + 2) + x + 1)
            for y in range(2, CELL + 1):
                grey = load(fine, (CELL * row + y) * (width + 2) + x + 1)
                least, most = minimum(least, grey), maximum(most, grey)
            store(extremes, x, least)
            store(extremes, width + x, most)
        for column in range(0, columns, LANES):
            cell = row * columns + column
            at = (2 * row + 1) * (width // 2 + 2) + 2 * column + 1
            upper = load(coarse, at), load(coarse, at + LANES)
            lower = load(coarse, at + width // 2 + 2), load(coarse, at + width // 2 + 2 + LANES)
            a, b, c, d = evens(*upper), odds(*upper), evens(*lower), odds(*lower)
            grey = (a + b + c + d) * 0.25
            knee = (grey + frame_grey * 0.1 + DARK) * TEXTURE_KNEE
            store(features, cell, _contrast(grey, frame_grey))
            store(features, grid + cell, grey * per_peak - 1)
            for direction in range(4):
                p, q, r, s = _quarters(fine_sums, direction * width + CELL * column)
                store(features, (2 + direction) * grid + cell, 2 * _squeezed(p + q + r + s, knee * 16) - 1)
                total = _pair_sums(coarse_sums, direction * width // 2 + 2 * column)
                store(features, (6 + direction) * grid + cell, 2 * _squeezed(total, knee * 4) - 1)
            p, q, r, s = _quarters(extremes, CELL * column)
            store(features, 10 * grid + cell, 2 * _squeezed(grey - minimum(minimum(p, q), minimum(r, s)), knee * 2) - 1)
            p, q, r, s = _quarters(extremes, width + CELL * column)
            store(features, 11 * grid + cell, 2 * _squeezed(maximum(maximum(p, q), maximum(r, s)) - grey, knee * 2) - 1)
            store(features, 12 * grid + cell, _squeezed((b + d) - (a + c), knee * 4))
            store(features, 13 * grid + cell, _squeezed((c + d) - (a + b), knee * 4))
            store(features, 14 * grid + cell, _squeezed((a + d) - (b + c), knee * 4))
            store(features, 15 * grid + cell, filled((2 * row + 1) / rows - 1) if upright else grey * (2 / 255) - 1)
            if planes == 3:
                blue, green, red = load(means, cell), load(means, grid + cell), load(means, 2 * grid + cell)
                knee = knee * 1.5
                store(features, 16 * grid + cell, _squeezed(blue - green, knee))
                store(features, 17 * grid + cell, _squeezed(red - green, knee))
                # The same, had the camera balanced the whole frame to grey.
                store(features, 18 * grid + cell, _squeezed(blue * blue_gain - green, knee))
                store(features, 19 * grid + cell, _squeezed(red * red_gain - green, knee))
    return features
