"""Cutting a picture into regions, and painting and measuring them."""

import math

import numpy as np

from .arrays import element, empty, zeros
from .jit import inlined, kernel
from .lanes import LANES, filled, load, maximum, minimum, store, where

LEVELS = 256
X, Y, LEVEL, COUNT = range(4)  # of a superpixel's seed, and of the totals that move it


@inlined
def _gain(total: float, pixels: float) -> float:
    """A band's worth. Least squares within the bands is the most of this over them."""
    return total * total / maximum(pixels, 1)


@kernel
def intensity_bands(grey: np.ndarray, count: int) -> np.ndarray:
    """The band of each level 0 to 255 under k-means on intensity, solved exactly by dynamic programming."""
    histogram = zeros(LEVELS, np.float64)
    for level in grey.flat:
        histogram[level] += 1
    # Each is for all the levels below its index.
    pixels = zeros(LEVELS + 1, np.float64)
    sums = zeros(LEVELS + 1, np.float64)
    gains = zeros(LEVELS + 1, np.float64)
    for end in range(1, LEVELS + 1):
        pixels[end] = pixels[end - 1] + histogram[end - 1]
        sums[end] = sums[end - 1] + histogram[end - 1] * (end - 1)
        gains[end] = _gain(sums[end], pixels[end])
    starts = zeros((count, LEVELS + 1), np.int64)
    for band in range(1, count):
        for end in range(LEVELS, 0, -1):
            starts[band, end] = end
            for start in range(1, end):
                gain = gains[start] + _gain(sums[end] - sums[start], pixels[end] - pixels[start])
                if gain > gains[end]:
                    gains[end] = gain
                    starts[band, end] = start
    bands = empty(LEVELS, np.int16)
    end = LEVELS
    for band in range(count - 1, -1, -1):
        for at in range(starts[band, end], end):
            bands[at] = band
        end = starts[band, end]
    return bands


@kernel
def superpixels(plane: np.ndarray, across: int, down: int, looseness: float, rounds: int) -> np.ndarray:
    """Each pixel's region by SLIC (Achanta and others, 2012): k-means on place and level, from a grid of seeds.

    A difference of `looseness` levels counts as much as the distance between seeds.
    """
    rows, columns = plane.shape
    count = across * down
    spacing = math.sqrt(rows * columns / count)
    per_level = np.float32(spacing / looseness)
    seeds = empty((count, 3), np.float32)
    for seed in range(count):
        seed_x = (seed % across + 0.5) * columns / across
        seed_y = (seed // across + 0.5) * rows / down
        seeds[seed, X] = seed_x
        seeds[seed, Y] = seed_y
        seeds[seed, LEVEL] = plane[np.intp(seed_y), np.intp(seed_x)] * per_level
    xs = empty(columns, np.float32)
    for x in range(columns):
        xs[x] = x
    regions = empty((rows, columns), np.int16)
    chosen = empty(columns, np.float32)
    near = empty(count, np.int64)  # starts with the seeds that are within reach of the row
    reach = 1.5 * maximum(spacing, rows / down)
    for round_ in range(rounds + 1):
        step = 1 if round_ == rounds else 2  # every second row and column is enough to move the seeds
        totals = zeros((count, 4), np.float32)
        for y in range(0, rows, step):
            nearby = 0
            for seed in range(count):
                near[nearby] = seed
                if abs(seeds[seed, Y] - y) < reach:
                    nearby += 1
            for x in range(0, columns, LANES):
                place = load(xs, x)
                level = load(plane, y * columns + x) * per_level
                best = filled(3e38)
                nearest = filled(0)
                for index in range(nearby):
                    seed = near[index]
                    dx = place - seeds[seed, X]
                    dy = np.float32(y) - seeds[seed, Y]
                    difference = level - seeds[seed, LEVEL]
                    distance = dx * dx + difference * difference + dy * dy
                    nearest = where(best > distance, seed, nearest)
                    best = minimum(best, distance)
                store(chosen, x, nearest)
            if round_ == rounds:
                for x in range(columns):
                    regions[y, x] = chosen[x]
            else:
                for x in range(0, columns, step):
                    owner = np.uintp(np.intp(chosen[x]))
                    totals[owner, X] += x
                    totals[owner, Y] += y
                    totals[owner, LEVEL] += plane[y, x] * per_level
                    totals[owner, COUNT] += 1
        for seed in range(count):
            if totals[seed, COUNT]:
                for axis in range(3):
                    seeds[seed, axis] = totals[seed, axis] / totals[seed, COUNT]
    return regions


@kernel
def fill_regions(regions: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Classes x rows x columns, where each pixel has its region's scores. The width is a multiple of 16."""
    rows, columns = regions.shape
    classes = scores.shape[1]
    memberships = empty((classes, rows, columns), np.float32)
    for label in range(classes):
        plane = memberships[label].flat
        for block in range(0, regions.size, LANES):
            for lane in range(LANES):  # a fixed length, which LLVM unrolls
                plane[block + lane] = element(scores, element(regions, block + lane) * classes + label)
    return memberships


@kernel
def measure_regions(regions: np.ndarray, count: int) -> np.ndarray:
    """For each region, as shares of the picture: its area, and x and y of a long run near its centre."""
    rows, columns = regions.shape
    measures = zeros((count, 3), np.float64)
    areas = zeros(count, np.float64)
    y_totals = zeros(count, np.float64)
    best = zeros(count, np.float64)
    for sweep in range(2):  # the first finds each region's centre, and the second its run
        for y in range(rows):
            start = 0
            for x in range(1, columns + 1):
                if x < columns and regions[y, x] == regions[y, start]:
                    continue
                region = regions[y, start]
                length = x - start
                if sweep == 0:
                    areas[region] += length
                    y_totals[region] += length * y
                else:
                    merit = length / (1 + 8 * abs(y - y_totals[region] / areas[region]) / rows)
                    if merit > best[region]:
                        best[region] = merit
                        measures[region, 0] = areas[region] / regions.size
                        measures[region, 1] = (start + x) / (2 * columns)
                        measures[region, 2] = (y + 0.5) / rows
                start = x
    return measures
