"""Memberships on a grid to labels and confidence at full size."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from underfoot.classes import UNKNOWN

from .jit import inlined, kernel, share
from .lanes import LANES, Lanes, aligned_floats, bits, filled, load, maximum, minimum, store, to_byte, where

CHUNK = 4 * LANES  # pixels painted together: one cache line of each map


@inlined
def _corners(memberships: np.ndarray, at: int, columns: int) -> tuple[Lanes, Lanes]:
    """The least and the most that interpolation can give between four cells."""
    a, b = load(memberships, at), load(memberships, at + 1)
    c, d = load(memberships, at + columns), load(memberships, at + columns + 1)
    return minimum(minimum(a, b), minimum(c, d)), maximum(maximum(a, b), maximum(c, d))


@inlined
def _mark_contenders(memberships: np.ndarray, row: int, contenders: np.ndarray) -> None:
    """For each run of 16 gaps between columns, and each class, a bit where that class could win."""
    classes, rows, columns = memberships.shape
    for run in range(len(contenders)):
        column = min(run * LANES, columns - 1 - LANES)
        floor = filled(1e-6)
        for k in range(classes):
            floor = maximum(floor, _corners(memberships, (k * rows + row) * columns + column, columns)[0])
        for k in range(classes):
            most = _corners(memberships, (k * rows + row) * columns + column, columns)[1]
            contenders[run, k] = bits(most >= floor) >> (run * LANES - column)


@inlined
def _contenders_between(contenders: np.ndarray, left: int, right: int) -> int:
    """A bit for each class that could win from column `left` to column `right`."""
    present = 0
    for run in range(left // LANES, (right - 1) // LANES + 1):
        gaps = ((1 << min(right - run * LANES, LANES)) - 1) & (-1 << max(left - run * LANES, 0))
        for k in range(contenders.shape[1]):
            present |= int(contenders[run, k] & gaps != 0) << k
    return present


@kernel
def upsample(
    memberships: np.ndarray,
    bands: np.ndarray,
    fractions: np.ndarray,
    pieces: np.ndarray,
    hats: np.ndarray,
    maps: np.ndarray,
    part: int,
    parts: int,
) -> None:
    """The winner of bilinear interpolation into `maps[0]`, and its membership into `maps[1]`.

    Pixel rows `bands[r]` to `bands[r + 1]` lie `fractions` of the way from grid row r to the next.
    Piece p of a row is 16 pixels from `pieces[p, 0]`, and mixes grid columns `pieces[p, 1]` to
    `pieces[p, 2]` by `hats[p]`. Most pieces have one class that can win, and only those that can
    are interpolated.
    """
    classes, rows, columns = memberships.shape
    _, height, width = maps.shape
    values = memberships.reshape(-1)
    contenders = np.empty(((columns + LANES - 2) // LANES, classes), np.int64)
    lines = aligned_floats(classes * 2 * LANES)
    names = np.empty(classes, np.float32)
    first, last = share(rows - 1, part, parts)
    for row in range(first, last):
        top, bottom = np.uintp(bands[row]), np.uintp(bands[row + 1])
        _mark_contenders(memberships, row, contenders)
        for chunk in range(0, len(pieces), CHUNK // LANES):
            end = min(chunk + CHUNK // LANES, len(pieces))
            present = _contenders_between(contenders, pieces[chunk, 1], pieces[end - 1, 2])
            for piece in range(chunk, end):
                x, left, right = pieces[piece, 0], pieces[piece, 1], pieces[piece, 2]
                count, waiting = 0, present
                upper = slope = filled(0)
                while waiting:
                    k = trailing_zeros(waiting)
                    waiting &= waiting - 1
                    upper = lower = filled(0)
                    for column in range(left, right + 1):
                        hat = load(hats, (piece * hats.shape[1] + column - left) * LANES)
                        at = np.uintp((k * rows + row) * columns + column)
                        upper, lower = upper + hat * values[at], lower + hat * values[at + np.uintp(columns)]
                    slope = lower - upper
                    store(lines, 2 * LANES * count, upper)
                    store(lines, 2 * LANES * count + LANES, slope)
                    names[count] = k
                    count += 1

                for y in range(top, bottom):
                    fraction = fractions[y]
                    best = upper + slope * fraction
                    label = where(best > 0, names[count - 1], filled(UNKNOWN))
                    for index in range(count - 2, -1, -1):
                        value = load(lines, 2 * LANES * index) + load(lines, 2 * LANES * index + LANES) * fraction
                        label = where(value > best, names[index], label)
                        best = maximum(best, value)
                    pixel = np.intp(y) * width + x
                    store(maps, pixel, to_byte(label))
                    store(maps, height * width + pixel, to_byte(minimum(best, 1) * 255 + 0.5))
