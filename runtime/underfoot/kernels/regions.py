"""Cutting a picture into regions."""

import numpy as np

from .jit import kernel
from .lanes import LANES, filled, load, minimum, store, where


@kernel
def intensity_bands(grey: np.ndarray, count: int) -> np.ndarray:
    """The band of each level 0 to 255 under k-means on intensity, solved exactly by dynamic programming."""
    histogram = np.zeros(256)
    for level in grey.reshape(-1):
        histogram[level] += 1
    pixels, sums = np.zeros(257), np.zeros(257)
    pixels[1:], sums[1:] = np.cumsum(histogram), np.cumsum(histogram * np.arange(256))
    # Least squares within bands is the most of sum^2 / pixels over them.
    gains = np.zeros(257)
    gains[1:] = sums[1:] ** 2 / np.maximum(pixels[1:], 1)
    starts = np.zeros((count, 257), np.int64)
    for band in range(1, count):
        for end in range(256, 0, -1):
            starts[band, end] = end
            for start in range(1, end):
                gain = gains[start] + (sums[end] - sums[start]) ** 2 / max(pixels[end] - pixels[start], 1)
                if gain > gains[end]:
                    gains[end], starts[band, end] = gain, start
    bands = np.empty(256, np.int16)
    end = 256
    for band in range(count - 1, -1, -1):
        bands[starts[band, end] : end] = band
        end = starts[band, end]
    return bands


@kernel
def superpixels(plane: np.ndarray, across: int, down: int, looseness: float, rounds: int) -> np.ndarray:
    """SLIC (Achanta and others, 2012): k-means on place and level, from a grid of seeds.

    A difference of `looseness` levels counts as much as the distance between seeds.
    """
    rows, columns = plane.shape
    count, spacing = across * down, np.sqrt(rows * columns / (across * down))
    per_level = np.float32(spacing / looseness)
    seeds = np.empty((count, 3), np.float32)
    for seed in range(count):
        x, y = (seed % across + 0.5) * columns / across, (seed // across + 0.5) * rows / down
        seeds[seed, 0], seeds[seed, 1], seeds[seed, 2] = x, y, plane[int(y), int(x)] * per_level
    xs = np.arange(columns).astype(np.float32)
    regions = np.empty((rows, columns), np.int16)
    chosen, near = np.empty(columns, np.float32), np.empty(count, np.int64)
    reach = 1.5 * max(spacing, rows / down)
    for round_ in range(rounds + 1):
        step = 1 if round_ == rounds else 2  # every second row and column is enough to move the seeds
        totals = np.zeros((count, 4), np.float32)
        for y in range(0, rows, step):
            nearby = 0
            for seed in range(count):
                near[nearby] = seed
                nearby += abs(seeds[seed, 1] - y) < reach
            for x in range(0, columns, LANES):
                place, level = load(xs, x), load(plane, y * columns + x) * per_level
                best, nearest = filled(3e38), filled(0)
                for seed in near[:nearby]:
                    dx, dy, difference = place - seeds[seed, 0], np.float32(y) - seeds[seed, 1], level - seeds[seed, 2]
                    distance = dx * dx + difference * difference + dy * dy
                    nearest, best = where(best > distance, seed, nearest), minimum(best, distance)
                store(chosen, x, nearest)
            if round_ == rounds:
                for x in range(columns):
                    regions[y, x] = chosen[x]
            else:
                for x in range(0, columns, step):
                    total = totals[np.intp(chosen[x])]
                    total[0], total[1] = total[0] + x, total[1] + y
                    total[2], total[3] = total[2] + plane[y, x] * per_level, total[3] + 1
        for seed in range(count):
            if totals[seed, 3]:
                for axis in range(3):
                    seeds[seed, axis] = totals[seed, axis] / totals[seed, 3]
    return regions


@kernel
def fill_regions(regions: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Classes x rows x columns, where each pixel has its region's scores."""
    flat = regions.reshape(-1)
    memberships = np.empty((scores.shape[1], len(flat)), np.float32)
    for k in range(scores.shape[1]):
        for at in range(len(flat)):
            memberships[k, at] = scores[np.uintp(flat[at]), k]
    return memberships.reshape(scores.shape[1], *regions.shape)


@kernel
def measure_regions(regions: np.ndarray, count: int) -> np.ndarray:
    """For each region, as shares of the picture: its area, and x and y of a long run near its centre."""
    rows, columns = regions.shape
    measures, middles, best = np.zeros((count, 3)), np.zeros(count), np.zeros(count)
    for sweep in range(2):
        for y in range(rows):
            start = 0
            for x in range(1, columns + 1):
                if x < columns and regions[y, x] == regions[y, start]:
                    continue
                region, length = regions[y, start], x - start
                if sweep == 0:
                    measures[region, 0] += length
                    middles[region] += length * y
                else:
                    merit = length / (1 + 8 * abs(y - middles[region] / measures[region, 0]) / rows)
                    if merit > best[region]:
                        best[region] = merit
                        measures[region, 1], measures[region, 2] = (start + x) / (2 * columns), (y + 0.5) / rows
                start = x
    measures[:, 0] /= regions.size
    return measures
