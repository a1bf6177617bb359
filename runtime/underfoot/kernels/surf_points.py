"""Fast-Hessian interest points (Bay, Ess, Tuytelaars and Van Gool, 2008)."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from .jit import inlined, kernel, share
from .lanes import LANES, Lanes, bits, filled, load, maximum, store, to_float

# Three octaves of four box filters, which share some of their layers.
FILTER_SIZES = (9, 15, 21, 27, 39, 51, 75, 99)
ROW_STEPS = (2, 2, 2, 2, 4, 4, 8, 8)
# The layer below, the layer searched, the layer above, and the octave's step in pixels.
SEARCHES = ((0, 1, 2, 2), (1, 2, 3, 2), (1, 3, 4, 4), (3, 4, 5, 4), (3, 5, 6, 8), (5, 6, 7, 8))
SCALE_PER_SIZE = 1.2 / 9


@kernel
def integrate(grey: np.ndarray, integral: np.ndarray) -> None:
    """`integral[y, x % 2, x // 2]` is the sum of `grey[:y, :x]`; row and column 0 stay zero.

    Even and odd columns lie apart, so that sampling every second pixel reads memory in order.
    """
    for y in range(grey.shape[0]):
        pixels, even, odd = grey[y], integral[y + 1, 0, 1:], integral[y + 1, 1]
        even_above, odd_above = integral[y, 0, 1:], integral[y, 1]
        total = 0
        for x in range(grey.shape[1] // 2):
            total += pixels[2 * x]
            odd[x] = odd_above[x] + total
            total += pixels[2 * x + 1]
            even[x] = even_above[x] + total


@inlined
def _box(integral: np.ndarray, at: int, top: int, bottom: int, left: int, right: int) -> Lanes:
    half = integral.shape[2]
    above, below = at + top * 2 * half, at + bottom * 2 * half
    start, end = (left & 1) * half + (left >> 1), (right & 1) * half + (right >> 1)
    return (load(integral, below + end) - load(integral, below + start)) - (
        load(integral, above + end) - load(integral, above + start)
    )


@kernel
def hessian_layers(integral: np.ndarray, layers: np.ndarray, part: int, parts: int) -> None:
    """The determinant at pixel (2x, 2y) for each filter size, wherever the filter fits."""
    _, rows, columns = layers.shape
    first, last = share(rows, part, parts)
    for y in range(first, last):
        for layer in range(len(FILTER_SIZES)):
            size = FILTER_SIZES[layer]
            lobe, reach = size // 3, size // 2
            margin = reach // 2 + 1
            if 2 * y % ROW_STEPS[layer] or y < margin or y >= rows - margin:
                continue
            # Each lobe's sum over its area, as OpenCV has it, so that thresholds carry over.
            straight = np.float32(1 / (lobe * (2 * lobe - 1)) ** 2)
            diagonal = np.float32(0.81 / lobe**4)
            near, far, thin = 1 - lobe, lobe, lobe // 2
            for block in range(margin, columns - margin, LANES):
                x = min(block, columns - margin - LANES)
                at = 4 * y * integral.shape[2] + x
                dxx = _box(integral, at, near, far, -reach, reach + 1) - 3 * _box(
                    integral, at, near, far, -thin, thin + 1
                )
                dyy = _box(integral, at, -reach, reach + 1, near, far) - 3 * _box(
                    integral, at, -thin, thin + 1, near, far
                )
                dxy = to_float(
                    (_box(integral, at, -lobe, 0, -lobe, 0) + _box(integral, at, 1, lobe + 1, 1, lobe + 1))
                    - (_box(integral, at, -lobe, 0, 1, lobe + 1) + _box(integral, at, 1, lobe + 1, -lobe, 0))
                )
                determinant = to_float(dxx) * to_float(dyy) * straight - dxy * dxy * diagonal
                store(layers, (layer * rows + y) * columns + x, determinant)


@inlined
def _ring(layers: np.ndarray, at: int, across: int, down: int) -> Lanes:
    """The strongest of the eight neighbours in one layer."""
    strongest = maximum(load(layers, at - across), load(layers, at + across))
    for row in (at - down, at + down):
        sides = maximum(load(layers, row - across), load(layers, row + across))
        strongest = maximum(strongest, maximum(sides, load(layers, row)))
    return strongest


@inlined
def _vertex(before: float, peak: float, after: float) -> float:
    """Where the parabola through three samples peaks, in steps from the middle one."""
    return 0.5 * (after - before) / ((peak - before) + (peak - after))


@kernel
def strongest_points(layers: np.ndarray, threshold: float, box: int) -> np.ndarray:
    """The strongest maximum of each box that has one, as rows of x, y, scale and strength."""
    _, rows, columns = layers.shape
    boxes_across = -(-2 * columns // box)
    box_of = (2 * np.arange(max(rows, columns)) // box).astype(np.uint32)
    strengths = np.zeros(-(-2 * rows // box) * boxes_across, np.float32)
    winners = np.empty(len(strengths), np.int64)
    responses = layers.reshape(-1)
    for search in range(len(SEARCHES)):
        below, middle, above, pixels = SEARCHES[search]
        step = pixels // 2
        margin = (FILTER_SIZES[above] // 4 // step + 2) * step
        sampled = (0, 0xFFFF, 0x5555, 0, 0x1111)[step]
        for y in range(margin, rows - margin, step):
            for x in range(margin, columns - margin, LANES):
                at = (middle * rows + y) * columns + x
                rivals = maximum(_ring(layers, at, step, step * columns), filled(threshold))
                for other in (below, above):
                    beside = (other * rows + y) * columns + x
                    rivals = maximum(rivals, maximum(load(layers, beside), _ring(layers, beside, step, step * columns)))
                peaks = bits(load(layers, at) > rivals) & sampled & ((1 << min(LANES, columns - margin - x)) - 1)
                while peaks:
                    lane = trailing_zeros(peaks)
                    peaks &= peaks - 1
                    owner = box_of[y] * boxes_across + box_of[x + lane]
                    if responses[at + lane] > strengths[owner]:
                        strengths[owner] = responses[at + lane]
                        winners[owner] = (search * rows + y) * columns + x + lane

    points = np.empty((len(strengths), 4), np.float32)
    count = 0
    for owner in range(len(strengths)):
        peak = strengths[owner]
        if peak > 0:
            search, place = divmod(winners[owner], rows * columns)
            y, x = divmod(place, columns)
            below, middle, above, pixels = SEARCHES[search]
            step = pixels // 2
            growth = _vertex(layers[below, y, x], peak, layers[above, y, x]) * (
                FILTER_SIZES[above] - FILTER_SIZES[middle]
            )
            points[count, 0] = 2 * x + pixels * _vertex(layers[middle, y, x - step], peak, layers[middle, y, x + step])
            points[count, 1] = 2 * y + pixels * _vertex(layers[middle, y - step, x], peak, layers[middle, y + step, x])
            points[count, 2] = (FILTER_SIZES[middle] + growth) * SCALE_PER_SIZE
            points[count, 3] = peak
            count += 1
    return points[:count]
