"""Memberships on a grid to labels and confidence at full size."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from underfoot.classes import UNKNOWN

from .arrays import element, empty
from .jit import inlined, kernel, share
from .lanes import LANES, Lanes, bits, filled, load, maximum, minimum, store, to_byte, where

CHUNK = 4  # pieces that are painted together: one cache line of each map
CLEARLY_SOME = 1e-3  # a membership that no rounding takes to zero
START, LEFT, RIGHT = range(3)  # the columns of `pieces`


@inlined
def _bounds(memberships: np.ndarray, at: int, columns: int) -> tuple[Lanes, Lanes]:
    """The least and the most that interpolation can give between four cells."""
    upper = load(memberships, at), load(memberships, at + 1)
    lower = load(memberships, at + columns), load(memberships, at + columns + 1)
    return minimum(minimum(*upper), minimum(*lower)), maximum(maximum(*upper), maximum(*lower))


@inlined
def _mark_contenders(memberships: np.ndarray, row: int, contenders: np.ndarray) -> None:
    """For each run of 16 gaps between columns, and each class, set a bit where that class could win."""
    classes, rows, columns = memberships.shape
    for run in range(len(contenders)):
        column = minimum(run * LANES, columns - 1 - LANES)
        floor = filled(1e-6)
        for label in range(classes):
            least, _ = _bounds(memberships, (label * rows + row) * columns + column, columns)
            floor = maximum(floor, least)
        for label in range(classes):
            _, most = _bounds(memberships, (label * rows + row) * columns + column, columns)
            contenders[run, label] = bits(most >= floor) >> (run * LANES - column)


@inlined
def _contenders_between(contenders: np.ndarray, left: int, right: int) -> int:
    """A bit for each class that could win from column `left` to column `right`."""
    classes = contenders.shape[1]
    present = 0
    for run in range(left // LANES, (right - 1) // LANES + 1):
        before_right = (1 << minimum(right - run * LANES, LANES)) - 1
        from_left = -1 << maximum(left - run * LANES, 0)
        for label in range(classes):
            gaps = element(contenders, run * classes + label) & before_right & from_left
            present |= (gaps != 0) << label
    return present


@inlined
def _confidence(membership: Lanes) -> Lanes:
    return to_byte(minimum(membership, 1) * 255 + 0.5)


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
    """Write the winner of bilinear interpolation into `maps[0]`, and its membership into `maps[1]`.

    Pixel rows `bands[r]` to `bands[r + 1]` lie `fractions` of the way from grid row r to the next.
    Piece p of a row is 16 pixels from `pieces[p, START]`, and mixes grid columns `pieces[p, LEFT]` to
    `pieces[p, RIGHT]` by `hats[p]`. Most pieces have one class that can win, and only those that can
    are interpolated.
    """
    classes, rows, columns = memberships.shape
    _, height, width = maps.shape
    contenders = empty(((columns + LANES - 2) // LANES, classes), np.int64)
    # For each of a piece's contenders: its label, its values along the upper grid row, and their rise to the lower.
    labels = empty(classes, np.float32)
    uppers = empty((classes, LANES), np.float32)
    rises = empty((classes, LANES), np.float32)
    first, last = share(rows - 1, part, parts)
    for row in range(first, last):
        top = element(bands, row)
        bottom = element(bands, row + 1)
        _mark_contenders(memberships, row, contenders)
        for chunk in range(0, len(pieces), CHUNK):
            end = minimum(chunk + CHUNK, len(pieces))
            present = _contenders_between(contenders, pieces[chunk, LEFT], pieces[end - 1, RIGHT])
            for piece in range(chunk, end):
                x = pieces[piece, START]
                left = pieces[piece, LEFT]
                right = pieces[piece, RIGHT]
                count = 0
                waiting = present
                upper = lower = rise = filled(0)
                while waiting:
                    label = trailing_zeros(waiting)
                    waiting &= waiting - 1
                    upper = lower = filled(0)
                    for column in range(left, right + 1):
                        hat = load(hats, (piece * hats.shape[1] + column - left) * LANES)
                        at = (label * rows + row) * columns + column
                        upper = upper + hat * element(memberships, at)
                        lower = lower + hat * element(memberships, at + columns)
                    rise = lower - upper
                    store(uppers, count * LANES, upper)
                    store(rises, count * LANES, rise)
                    labels[count] = label
                    count += 1

                if count == 1 and not bits(filled(CLEARLY_SOME) > minimum(upper, lower)):
                    only = to_byte(filled(labels[0]))
                    for y in range(top, bottom):
                        store(maps, y * width + x, only)
                        store(maps, (height + y) * width + x, _confidence(upper + rise * element(fractions, y)))
                    continue

                for y in range(top, bottom):
                    fraction = element(fractions, y)
                    best = upper + rise * fraction  # of the last contender, which is still in registers
                    winner = where(best > 0, labels[count - 1], filled(UNKNOWN))
                    for index in range(count - 2, -1, -1):
                        value = load(uppers, index * LANES) + load(rises, index * LANES) * fraction
                        winner = where(value > best, element(labels, index), winner)
                        best = maximum(best, value)
                    pixel = y * width + x
                    store(maps, pixel, to_byte(winner))
                    store(maps, height * width + pixel, _confidence(best))
