"""SURF descriptors, upright or turned, sixteen points at a time."""

import math

import numpy as np

from .arrays import element, empty, zeros
from .jit import inlined, kernel, share
from .lanes import LANES, Lanes, absolute, filled, load, maximum, minimum, square_root, store, to_float, where
from .surf_turning import turned_means

SAMPLES = 5  # along each side of a sub-region


@inlined
def _write_inverse_widths(edges: np.ndarray, inverse: np.ndarray) -> None:
    """Write one over each patch's width along each axis; zero for a patch that lies outside the picture."""
    patches = inverse.shape[1]
    for axis in range(2):
        for patch in range(patches):
            at = (axis * (patches + 1) + patch) * LANES
            width = to_float(load(edges, at + LANES) - load(edges, at))
            store(inverse, (axis * patches + patch) * LANES, where(width > 0, 1 / width, filled(0)))


@inlined
def _write_weights(inverse: np.ndarray, bell: np.ndarray, weights: np.ndarray) -> None:
    """Write each sample's weight along each axis; zero if either of its two patches lies outside the picture."""
    samples = len(bell)
    for axis in range(2):
        for sample in range(samples):
            at = (axis * (samples + 1) + sample) * LANES
            inside = minimum(load(inverse, at), load(inverse, at + LANES)) > 0
            store(weights, (axis * samples + sample) * LANES, where(inside, bell[sample], filled(0)))


@inlined
def _write_means(corners: np.ndarray, inverse: np.ndarray, means: np.ndarray) -> None:
    """Write each patch's mean, from the integral image at its corners."""
    patches = len(means)
    for i in range(patches):
        for j in range(patches):
            above = (i * (patches + 1) + j) * LANES
            below = ((i + 1) * (patches + 1) + j) * LANES
            to_bottom = load(corners, below + LANES) - load(corners, below)
            to_top = load(corners, above + LANES) - load(corners, above)
            per_pixel = load(inverse, j * LANES) * load(inverse, (patches + i) * LANES)
            store(means, (i * patches + j) * LANES, to_float(to_bottom - to_top) * per_pixel)


@inlined
def _haar_sums(means: np.ndarray, weights: np.ndarray, corner: tuple[int, int]) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The sums of dx, dy, |dx| and |dy| over the sub-region that starts at this row and column of samples."""
    top, left = corner
    samples = weights.shape[1]
    sum_x = sum_y = size_x = size_y = filled(0)
    for i in range(top, top + SAMPLES):
        for j in range(left, left + SAMPLES):
            above = (i * (samples + 1) + j) * LANES
            below = ((i + 1) * (samples + 1) + j) * LANES
            falling = load(means, below + LANES) - load(means, above)
            rising = load(means, above + LANES) - load(means, below)
            weight = load(weights, j * LANES) * load(weights, (samples + i) * LANES)
            dx = (falling + rising) * weight
            dy = (falling - rising) * weight
            sum_x = sum_x + dx
            sum_y = sum_y + dy
            size_x = size_x + absolute(dx)
            size_y = size_y + absolute(dy)
    return sum_x, sum_y, size_x, size_y


@kernel
def describe(
    integral: np.ndarray,
    points: np.ndarray,
    angles: np.ndarray | None,
    subregions: int,
    sums_kept: tuple[int, int],
    window: float,
    sigma: float,
    descriptors: np.ndarray,
    part: int,
    parts: int,
) -> None:
    """Write the sums of dx, dy, |dx| and |dy| in each sub-region, scaled to unit length.

    `sums_kept` is the range of those four to keep. With `angles`, each point's grid is turned by its own.
    `window` is the side of the square described and `sigma` the deviation of its Gaussian weight, in scales.
    The window is cut into patches, and a Haar response is a difference within 2x2 of them,
    so neighbouring responses share their reads of the integral image.
    """
    samples = SAMPLES * subregions
    half = integral.shape[2]
    limits = 2 * (half - 1), integral.shape[0] - 1
    first_kept, end_kept = sums_kept
    offsets = empty(samples + 2, np.float32)  # of the patches' edges from the point, in scales
    for edge in range(samples + 2):
        offsets[edge] = (edge / (samples + 1) - 0.5) * window
    bell = empty(samples, np.float32)
    for sample in range(samples):
        deviations = (sample - (samples - 1) / 2) / (samples * sigma / window)
        bell[sample] = math.exp(-0.5 * (deviations * deviations))
    edges = zeros((2, samples + 2, LANES), np.int32)
    column_at = empty(samples + 2, np.intp)
    corners = zeros((samples + 2, samples + 2, LANES), np.int32)
    inverse = empty((2, samples + 1, LANES), np.float32)
    weights = empty((2, samples, LANES), np.float32)
    means = empty((samples + 1, samples + 1, LANES), np.float32)
    values = empty((descriptors.shape[1], LANES), np.float32)

    first, last = share(len(points), part, parts)
    for start in range(first, last, LANES):
        count = minimum(LANES, last - start)
        for lane in range(count):
            scale = points[start + lane, 2]
            for axis in range(2):
                centre = points[start + lane, axis] + np.float32(1)
                for edge in range(samples + 2):
                    edges[axis, edge, lane] = minimum(maximum(np.intp(centre + offsets[edge] * scale), 0), limits[axis])
            for j in range(samples + 2):
                column_at[j] = (edges[0, j, lane] & 1) * half + (edges[0, j, lane] >> 1)
            for i in range(samples + 2):
                row_at = edges[1, i, lane] * 2 * half
                for j in range(samples + 2):
                    corners[i, j, lane] = element(integral, row_at + column_at[j])
        _write_inverse_widths(edges, inverse)
        _write_weights(inverse, bell, weights)
        _write_means(corners, inverse, means)

        if angles is not None:
            for lane in range(count):
                point = start + lane
                turned_means(integral, points[point], angle=angles[point], window=window, means=means, lane=lane)
            for sample in range(2 * samples):
                store(weights, sample * LANES, filled(bell[sample % samples]))

        energy = filled(1e-12)
        for region in range(subregions * subregions):
            corner = region // subregions * SAMPLES, region % subregions * SAMPLES
            for index, value in enumerate(_haar_sums(means, weights, corner)):
                if first_kept <= index < end_kept:
                    store(values, ((end_kept - first_kept) * region + index - first_kept) * LANES, value)
                    energy = energy + value * value
        unit = 1 / square_root(energy)
        for index in range(len(values)):
            store(values, index * LANES, load(values, index * LANES) * unit)
        for lane in range(count):
            for index in range(len(values)):
                descriptors[start + lane, index] = values[index, lane]
