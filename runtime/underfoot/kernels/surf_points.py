"""Fast-Hessian interest points (Bay, Ess, Tuytelaars and Van Gool, 2008)."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from .arrays import element, empty, zeros
from .jit import inlined, kernel, share
from .lanes import LANES, Lanes, bits, filled, load, maximum, minimum, store, to_float

# Three octaves of four box filters, which share some of their layers.
FILTER_SIZES = (9, 15, 21, 27, 39, 51, 75, 99)
ROW_STEPS = (2, 2, 2, 2, 4, 4, 8, 8)
# The layer below, the layer searched, the layer above, and the octave's step in pixels.
SEARCHES = ((0, 1, 2, 2), (1, 2, 3, 2), (1, 3, 4, 4), (3, 4, 5, 4), (3, 5, 6, 8), (5, 6, 7, 8))
SAMPLED_LANES = (0, 0xFFFF, 0x5555, 0, 0x1111)  # a bit for every lane, every second or every fourth, by that step
SCALE_PER_SIZE = 1.2 / 9


@kernel
def integrate(grey: np.ndarray, integral: np.ndarray) -> None:
    """Write the integral image: `integral[y, x % 2, x // 2]` is the sum of `grey[:y, :x]`. Row and column 0 stay zero.

    Even and odd columns lie apart, so that sampling every second pixel reads memory in order.
    """
    for y in range(grey.shape[0]):
        pixels = grey[y]
        even = integral[y + 1, 0, 1:]
        odd = integral[y + 1, 1]
        even_above = integral[y, 0, 1:]
        odd_above = integral[y, 1]
        total = 0
        for x in range(grey.shape[1] // 2):
            total += pixels[2 * x]
            odd[x] = odd_above[x] + total
            total += pixels[2 * x + 1]
            even[x] = even_above[x] + total


@inlined
def _box(integral: np.ndarray, at: int, ranges: tuple[tuple[int, int], tuple[int, int]]) -> Lanes:
    """The sums over a range of rows and one of columns, which are counted from each of 16 places."""
    half = integral.shape[2]
    (top, bottom), (left, right) = ranges
    above = at + top * 2 * half
    below = at + bottom * 2 * half
    start = (left & 1) * half + (left >> 1)
    end = (right & 1) * half + (right >> 1)
    to_bottom = load(integral, below + end) - load(integral, below + start)
    to_top = load(integral, above + end) - load(integral, above + start)
    return to_bottom - to_top


@kernel
def hessian_layers(integral: np.ndarray, layers: np.ndarray, part: int, parts: int) -> None:
    """Write the determinant at pixel (2x, 2y) for each filter size, wherever the filter fits."""
    _, rows, columns = layers.shape
    first, last = share(rows, part, parts)
    for y in range(first, last):
        for layer in range(len(FILTER_SIZES)):
            size = FILTER_SIZES[layer]
            lobe = size // 3
            reach = size // 2
            margin = reach // 2 + 1
            if 2 * y % ROW_STEPS[layer] or y < margin or y >= rows - margin:
                continue
            # Each lobe's sum over its area, as OpenCV has it, so that thresholds carry over.
            straight_area = lobe * (2 * lobe - 1)
            straight = np.float32(1 / (straight_area * straight_area))
            diagonal = np.float32(0.81 / (lobe * lobe * lobe * lobe))
            # Ranges of rows or columns.
            breadth = 1 - lobe, lobe
            length = -reach, reach + 1
            middle = -(lobe // 2), lobe // 2 + 1
            before = -lobe, 0
            after = 1, lobe + 1
            for block in range(margin, columns - margin, LANES):
                x = minimum(block, columns - margin - LANES)
                at = 4 * y * integral.shape[2] + x
                dxx = _box(integral, at, (breadth, length)) - 3 * _box(integral, at, (breadth, middle))
                dyy = _box(integral, at, (length, breadth)) - 3 * _box(integral, at, (middle, breadth))
                falling = _box(integral, at, (before, before)) + _box(integral, at, (after, after))
                rising = _box(integral, at, (before, after)) + _box(integral, at, (after, before))
                dxy = to_float(falling - rising)
                determinant = to_float(dxx) * to_float(dyy) * straight - dxy * dxy * diagonal
                store(layers, (layer * rows + y) * columns + x, determinant)


@inlined
def _ring(layers: np.ndarray, at: int, step: int) -> Lanes:
    """The strongest of the eight neighbours in one layer."""
    down = step * layers.shape[2]
    strongest = maximum(load(layers, at - step), load(layers, at + step))
    for row in (at - down, at + down):
        sides = maximum(load(layers, row - step), load(layers, row + step))
        strongest = maximum(strongest, maximum(sides, load(layers, row)))
    return strongest


@inlined
def _vertex(before: float, peak: float, after: float) -> float:
    """Where the parabola through three samples peaks, in steps from the middle one."""
    return 0.5 * (after - before) / ((peak - before) + (peak - after))


@inlined
def _write_point(layers: np.ndarray, winner: int, point: np.ndarray) -> None:
    """Write x, y, scale and strength of a maximum, between the samples. `winner` counts searches, rows and columns."""
    _, rows, columns = layers.shape
    search, place = divmod(winner, rows * columns)
    y, x = divmod(place, columns)
    below, middle, above, pixels = SEARCHES[search]
    step = pixels // 2
    peak = layers[middle, y, x]
    growth = _vertex(layers[below, y, x], peak, layers[above, y, x]) * (FILTER_SIZES[above] - FILTER_SIZES[middle])
    point[0] = 2 * x + pixels * _vertex(layers[middle, y, x - step], peak, layers[middle, y, x + step])
    point[1] = 2 * y + pixels * _vertex(layers[middle, y - step, x], peak, layers[middle, y + step, x])
    point[2] = (FILTER_SIZES[middle] + growth) * SCALE_PER_SIZE
    point[3] = peak


@kernel
def strongest_points(layers: np.ndarray, threshold: float, box: int) -> np.ndarray:
    """The strongest maximum of each box that has one, as rows of x, y, scale and strength."""
    _, rows, columns = layers.shape
    boxes_across = (2 * columns + box - 1) // box
    boxes = (2 * rows + box - 1) // box * boxes_across
    box_of = empty(maximum(rows, columns), np.uint32)  # by a layer's row or column
    for index in range(len(box_of)):
        box_of[index] = 2 * index // box
    strengths = zeros(boxes, np.float32)
    winners = empty(boxes, np.int64)
    for search in range(len(SEARCHES)):
        below, middle, above, pixels = SEARCHES[search]
        step = pixels // 2
        margin = (FILTER_SIZES[above] // 4 // step + 2) * step
        sampled = SAMPLED_LANES[step]
        for y in range(margin, rows - margin, step):
            for x in range(margin, columns - margin, LANES):
                at = (middle * rows + y) * columns + x
                rivals = maximum(_ring(layers, at, step), filled(threshold))
                for other in (below, above):
                    beside = (other * rows + y) * columns + x
                    rivals = maximum(rivals, maximum(load(layers, beside), _ring(layers, beside, step)))
                inside = (1 << minimum(LANES, columns - margin - x)) - 1
                peaks = bits(load(layers, at) > rivals) & sampled & inside
                while peaks:
                    lane = trailing_zeros(peaks)
                    peaks &= peaks - 1
                    owner = box_of[y] * boxes_across + box_of[x + lane]
                    if element(layers, at + lane) > strengths[owner]:
                        strengths[owner] = element(layers, at + lane)
                        winners[owner] = (search * rows + y) * columns + x + lane

    points = empty((boxes, 4), np.float32)
    count = 0
    for owner in range(boxes):
        if strengths[owner] > 0:
            _write_point(layers, winners[owner], points[count])
            count += 1
    return points[:count]
