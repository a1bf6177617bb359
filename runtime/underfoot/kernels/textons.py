"""The infrared paper's filter bank, and each pixel's nearest texton."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from .arrays import element, empty, zeros
from .jit import inlined, kernel, share
from .lanes import LANES, bits, evens, filled, least, load, minimum, store, to_float, where

SIGMAS = (1, 2, 4, 8)
REACH = 3 * SIGMAS[-1]
MARGIN = 2 * LANES  # on each side of a line, to hold its mirror image out to the reach
FILTERS = 11
INTENSITIES = 256
SMOOTH, FIRST_DERIVATIVE, SECOND_DERIVATIVE = range(3)
_LAPLACIAN = ((SMOOTH, SECOND_DERIVATIVE), (SECOND_DERIVATIVE, SMOOTH))
_GRADIENT = ((SMOOTH, FIRST_DERIVATIVE), (FIRST_DERIVATIVE, SMOOTH))
# Each response is a sum of separable terms: the response, the index of its sigma, the filter down, the filter across.
TERMS = np.array(
    [(scale, scale, SMOOTH, SMOOTH) for scale in range(3)]
    + [(3 + scale, scale, *pair) for scale in range(4) for pair in _LAPLACIAN]
    + [(5 + 2 * scale + axis, scale, *pair) for scale in (1, 2) for axis, pair in enumerate(_GRADIENT)]
)
LANE_NUMBERS = np.arange(LANES, dtype=np.float32)


@inlined
def _mirrored(index: int, size: int) -> int:
    if index < 0:
        return -1 - index
    if index >= size:
        return 2 * size - 1 - index
    return index


@inlined
def _filter_down(grey: np.ndarray, y: int, taps: np.ndarray, lines: np.ndarray) -> None:
    """Write row y under each filter of each sigma, as lines that are mirrored into their margins."""
    height, width = grey.shape
    padded = width + 2 * MARGIN
    for scale in range(len(SIGMAS)):
        reach = 3 * SIGMAS[scale]
        start = 3 * scale * padded + MARGIN
        for x in range(0, width, LANES):
            centre = to_float(load(grey, y * width + x))
            smooth = centre * taps[scale, SMOOTH, 0]
            first = filled(0)
            second = centre * taps[scale, SECOND_DERIVATIVE, 0]
            for distance in range(1, reach + 1):
                above = to_float(load(grey, _mirrored(y - distance, height) * width + x))
                below = to_float(load(grey, _mirrored(y + distance, height) * width + x))
                smooth = smooth + (below + above) * taps[scale, SMOOTH, distance]
                first = first + (below - above) * taps[scale, FIRST_DERIVATIVE, distance]
                second = second + (below + above) * taps[scale, SECOND_DERIVATIVE, distance]
            store(lines, start + SMOOTH * padded + x, smooth)
            store(lines, start + FIRST_DERIVATIVE * padded + x, first)
            store(lines, start + SECOND_DERIVATIVE * padded + x, second)
        for edge in range(start, start + 3 * padded, padded):
            for distance in range(reach):
                lines[edge - 1 - distance] = lines[edge + distance]
                lines[edge + width + distance] = lines[edge + width - 1 - distance]


@inlined
def _filter_across(lines: np.ndarray, taps: np.ndarray, sums: np.ndarray) -> None:
    """Write each response along one row, from that row's lines."""
    width = sums.shape[1]
    for at in range(0, sums.size, LANES):
        store(sums, at, filled(0))
    for term in range(len(TERMS)):
        response = TERMS[term, 0]
        scale = TERMS[term, 1]
        down = TERMS[term, 2]
        across = TERMS[term, 3]
        sign = np.float32(-1 if across == FIRST_DERIVATIVE else 1)
        for x in range(0, width, 2 * LANES):
            at = (3 * scale + down) * (width + 2 * MARGIN) + MARGIN + x
            to = response * width + x
            left = load(sums, to) + load(lines, at) * taps[scale, across, 0]
            right = load(sums, to + LANES) + load(lines, at + LANES) * taps[scale, across, 0]
            for distance in range(1, 3 * SIGMAS[scale] + 1):
                weight = taps[scale, across, np.uintp(distance)]
                after = at + distance
                before = at - distance
                left = left + (load(lines, after) + load(lines, before) * sign) * weight
                right = right + (load(lines, after + LANES) + load(lines, before + LANES) * sign) * weight
            store(sums, to, left)
            store(sums, to + LANES, right)


@kernel
def filter_bank(grey: np.ndarray, taps: np.ndarray, responses: np.ndarray, part: int, parts: int) -> None:
    """Write 11 x rows x columns `responses`, for every pixel or for every second one of every second row.

    `taps[sigma, filter, d]` weighs the pixel d further on. The picture is mirrored at its edges.
    """
    height, width = grey.shape
    _, rows, columns = responses.shape
    stride = height // rows
    lines = empty(len(SIGMAS) * 3 * (width + 2 * MARGIN), np.float32)
    sums = empty((FILTERS, width), np.float32)
    first, last = share(rows, part, parts)
    for row in range(first, last):
        _filter_down(grey, y=row * stride, taps=taps, lines=lines)
        _filter_across(lines, taps, sums)
        for response in range(FILTERS):
            for x in range(0, columns, LANES):
                values = load(sums, response * width + stride * x)
                if stride == 2:
                    values = evens(values, load(sums, response * width + 2 * x + LANES))
                store(responses, (response * rows + row) * columns + x, values)


@kernel
def nearest_textons(
    responses: np.ndarray,
    centres: np.ndarray,
    lists: np.ndarray,
    names: np.ndarray,
    words: np.ndarray,
    part: int,
    parts: int,
) -> None:
    """Write each pixel's word: find the nearest of a few centres, and then the nearest texton on that centre's list.

    A centre or texton v is stored as -2v and then |v|^2, which orders them by distance in 11 multiplications.
    `centres` is count x 12, `lists` is count x blocks x 12 x 16, and `names` is count x (blocks * 16).
    """
    pixels = words.size
    blocks = lists.shape[1]
    found = words.flat
    chosen = empty(LANES, np.float32)
    winners = empty(LANES, np.float32)
    first, last = share(pixels // LANES, part, parts)
    for at in range(first * LANES, last * LANES, LANES):
        best = filled(3e38)
        nearest = filled(0)
        for centre in range(len(centres)):
            distance = filled(centres[centre, FILTERS])
            for response in range(FILTERS):
                distance = distance + load(responses, response * pixels + at) * centres[centre, response]
            nearest = where(best > distance, centre, nearest)
            best = minimum(best, distance)
        store(chosen, 0, nearest)
        for lane in range(LANES):
            own_centre = np.intp(chosen[lane])
            best = filled(3e38)
            nearest = filled(0)
            for block in range(blocks):
                start = (own_centre * blocks + block) * (FILTERS + 1) * LANES
                distance = load(lists, start + FILTERS * LANES)
                for response in range(FILTERS):
                    value = element(responses, response * pixels + at + lane)
                    distance = distance + load(lists, start + response * LANES) * value
                nearest = where(best > distance, load(LANE_NUMBERS, 0) + block * LANES, nearest)
                best = minimum(best, distance)
            store(winners, 0, nearest)
            # The last lane stands in if no distance is a number.
            best_lane = trailing_zeros(bits(least(best) >= best) | 1 << (LANES - 1))
            found[at + lane] = names[own_centre, np.intp(winners[best_lane])]


@kernel
def region_histograms(regions: np.ndarray, count: int, words: np.ndarray, textons: int, grey: np.ndarray) -> np.ndarray:
    """For each region, how often each texton and then each intensity occurs. A negative region is left out."""
    rows, columns = regions.shape
    stride = len(grey) // rows
    counts = zeros((count, textons + INTENSITIES), np.float32)
    for y in range(rows):
        for x in range(columns):
            region = regions[y, x]
            if region >= 0:
                counts[region, words[y, x]] += 1
                counts[region, textons + grey[stride * y, stride * x]] += 1
    return counts
