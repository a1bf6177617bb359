"""The infrared paper's filter bank, and each pixel's nearest texton."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from .jit import inlined, kernel, share
from .lanes import LANES, aligned_floats, bits, evens, filled, least, load, minimum, store, to_float, where

SIGMAS = (1, 2, 4, 8)
REACH = 3 * SIGMAS[-1]
FILTERS = 11
INTENSITIES = 256
SMOOTH, SLOPE, CURVE = range(3)
# Each response is a sum of separable terms: the response, the index of its sigma, the filter down, the filter across.
TERMS = np.array(
    [(s, s, SMOOTH, SMOOTH) for s in range(3)]
    + [(3 + s, s, *pair) for s in range(4) for pair in ((SMOOTH, CURVE), (CURVE, SMOOTH))]
    + [(5 + 2 * s + axis, s, *pair) for s in (1, 2) for axis, pair in enumerate(((SMOOTH, SLOPE), (SLOPE, SMOOTH)))]
)


@inlined
def _mirrored(index: int, size: int) -> int:
    return -1 - index if index < 0 else 2 * size - 1 - index if index >= size else index


@kernel
def filter_bank(grey: np.ndarray, taps: np.ndarray, responses: np.ndarray, part: int, parts: int) -> None:
    """`responses` is 11 x rows x columns, for every pixel or for every second one of every second row.

    `taps[sigma, filter, d]` weighs the pixel d further on. The picture is mirrored at its edges.
    """
    height, width = grey.shape
    _, rows, columns = responses.shape
    stride, padded = height // rows, width + 4 * LANES
    lines = aligned_floats(len(SIGMAS) * 3 * padded)
    sums = aligned_floats(FILTERS * width)
    first, last = share(rows, part, parts)
    for row in range(first, last):
        y = row * stride
        for s in range(len(SIGMAS)):
            start = 3 * s * padded + 2 * LANES
            for x in range(0, width, LANES):
                centre = to_float(load(grey, y * width + x))
                smooth, slope, curve = centre * taps[s, SMOOTH, 0], filled(0), centre * taps[s, CURVE, 0]
                for d in range(1, 3 * SIGMAS[s] + 1):
                    above = to_float(load(grey, _mirrored(y - d, height) * width + x))
                    below = to_float(load(grey, _mirrored(y + d, height) * width + x))
                    smooth = smooth + (below + above) * taps[s, SMOOTH, d]
                    slope = slope + (below - above) * taps[s, SLOPE, d]
                    curve = curve + (below + above) * taps[s, CURVE, d]
                for which, line in enumerate((smooth, slope, curve)):
                    store(lines, start + which * padded + x, line)
            for edge in range(start, start + 3 * padded, padded):
                for d in range(3 * SIGMAS[s]):
                    lines[edge - 1 - d], lines[edge + width + d] = lines[edge + d], lines[edge + width - 1 - d]
        sums[:] = 0
        for term in range(len(TERMS)):
            response, s, down, across = TERMS[term, 0], TERMS[term, 1], TERMS[term, 2], TERMS[term, 3]
            sign = np.float32(-1 if across == SLOPE else 1)
            for x in range(0, width, 2 * LANES):
                at = (3 * s + down) * padded + 2 * LANES + x
                left = load(sums, response * width + x) + load(lines, at) * taps[s, across, 0]
                right = load(sums, response * width + x + LANES) + load(lines, at + LANES) * taps[s, across, 0]
                for d in range(1, 3 * SIGMAS[s] + 1):
                    weight = taps[s, across, np.uintp(d)]
                    left = left + (load(lines, at + d) + load(lines, at - d) * sign) * weight
                    right = right + (load(lines, at + LANES + d) + load(lines, at + LANES - d) * sign) * weight
                store(sums, response * width + x, left)
                store(sums, response * width + x + LANES, right)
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
    """Find the nearest of a few centres, and then the nearest texton on that centre's list.

    A centre or texton v is stored as -2v and then |v|^2, which orders them by distance in 11 multiplications.
    `centres` is count x 12, `lists` is count x blocks x 12 x 16, and `names` is count x (blocks * 16).
    """
    pixels = words.size
    flat, found = responses.reshape(-1), words.reshape(-1)
    numbers = np.arange(LANES).astype(np.float32)
    chosen, winners = np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    first, last = share(pixels // LANES, part, parts)
    for at in range(first * LANES, last * LANES, LANES):
        best, nearest = filled(3e38), filled(0)
        for centre in range(len(centres)):
            distance = filled(centres[centre, FILTERS])
            for f in range(FILTERS):
                distance = distance + load(responses, f * pixels + at) * centres[centre, f]
            nearest, best = where(best > distance, centre, nearest), minimum(best, distance)
        store(chosen, 0, nearest)
        for lane in range(LANES):
            centre = int(chosen[lane])
            best, nearest = filled(3e38), filled(0)
            for block in range(lists.shape[1]):
                start = (centre * lists.shape[1] + block) * (FILTERS + 1) * LANES
                distance = load(lists, start + FILTERS * LANES)
                for f in range(FILTERS):
                    distance = distance + load(lists, start + f * LANES) * flat[np.uintp(f * pixels + at + lane)]
                nearest = where(best > distance, load(numbers, 0) + block * LANES, nearest)
                best = minimum(best, distance)
            store(winners, 0, nearest)
            found[at + lane] = names[
                centre, np.intp(winners[trailing_zeros(bits(least(best) >= best) | 1 << LANES - 1)])
            ]


@kernel
def region_histograms(regions: np.ndarray, count: int, words: np.ndarray, textons: int, grey: np.ndarray) -> np.ndarray:
    """For each region, how often each texton and then each intensity occurs. A negative region is left out."""
    rows, columns = regions.shape
    stride = len(grey) // rows
    counts = np.zeros((count, textons + INTENSITIES), np.float32)
    for y in range(rows):
        for x in range(columns):
            if regions[y, x] >= 0:
                counts[regions[y, x], words[y, x]] += 1
                counts[regions[y, x], textons + grey[stride * y, stride * x]] += 1
    return counts
