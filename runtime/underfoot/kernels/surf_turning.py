"""What SURF needs to turn with the picture: each point's orientation, and patches on a turned grid."""

import math

import numpy as np

from .arrays import empty, zeros
from .jit import inlined, kernel
from .lanes import maximum, minimum

REACH = 6  # of the orientation's circle, in scales
SIGMA = 2.5  # of its Gaussian weight, in scales
BINS = 72  # directions
WINDOW = 12  # bins that make the sliding window of 60 degrees


@inlined
def _box_mean(integral: np.ndarray, centre: tuple[float, float], reach: tuple[float, float]) -> float:
    """The mean of a box around x and y, where pixel centres are whole. Beyond the picture it takes the nearest edge."""
    x, y = centre
    across, down = reach
    width = 2 * (integral.shape[2] - 1)
    height = integral.shape[0] - 1
    left = minimum(maximum(np.intp(x + 1 - across), 0), width - 1)
    top = minimum(maximum(np.intp(y + 1 - down), 0), height - 1)
    right = minimum(maximum(np.intp(x + 1 + across), left + 1), width)
    bottom = minimum(maximum(np.intp(y + 1 + down), top + 1), height)
    below = integral[bottom, right & 1, right >> 1] - integral[bottom, left & 1, left >> 1]
    above = integral[top, right & 1, right >> 1] - integral[top, left & 1, left >> 1]
    return (below - above) / ((right - left) * (bottom - top))


@inlined
def _haar(integral: np.ndarray, centre: tuple[float, float], scale: float) -> tuple[float, float]:
    """The Haar responses across and down, of a square that is four scales wide."""
    x, y = centre
    tall = scale, 2 * scale
    wide = 2 * scale, scale
    dx = _box_mean(integral, (x + scale, y), tall) - _box_mean(integral, (x - scale, y), tall)
    dy = _box_mean(integral, (x, y + scale), wide) - _box_mean(integral, (x, y - scale), wide)
    return dx, dy


@inlined
def _longest_direction(sums: np.ndarray) -> float:
    """The angle of the longest sum over any window of bins."""
    dx = dy = 0.0
    for direction in range(WINDOW):
        dx += sums[direction, 0]
        dy += sums[direction, 1]
    longest = angle = 0.0
    for first in range(BINS):
        if dx * dx + dy * dy > longest:
            longest = dx * dx + dy * dy
            angle = math.atan2(dy, dx)
        dx += sums[(first + WINDOW) % BINS, 0] - sums[first, 0]
        dy += sums[(first + WINDOW) % BINS, 1] - sums[first, 1]
    return angle


@kernel
def orientations(integral: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The direction of the longest sum of Haar responses within any window, in radians from x towards y."""
    angles = empty(len(points), np.float32)
    bell = empty(2 * REACH + 1, np.float64)
    for i in range(-REACH, REACH + 1):
        bell[i + REACH] = math.exp(-0.5 * ((i / SIGMA) * (i / SIGMA)))
    for index in range(len(points)):
        scale = points[index, 2]
        sums = zeros((BINS, 2), np.float64)
        for i in range(-REACH, REACH + 1):
            for j in range(-REACH, REACH + 1):
                if i * i + j * j < REACH * REACH:
                    dx, dy = _haar(integral, (points[index, 0] + j * scale, points[index, 1] + i * scale), scale)
                    direction = np.intp((math.atan2(dy, dx) / (2 * math.pi) + 1) * BINS + 0.5) % BINS
                    weight = bell[i + REACH] * bell[j + REACH]
                    sums[direction, 0] += weight * dx
                    sums[direction, 1] += weight * dy
        angles[index] = _longest_direction(sums)
    return angles


@inlined
def turned_means(
    integral: np.ndarray, point: np.ndarray, angle: float, window: float, means: np.ndarray, lane: int
) -> None:
    """Write one lane of `means`, from patches on a grid that is turned by `angle` about the point."""
    side = window * point[2] / len(means)
    along = side * math.cos(angle)
    across = side * math.sin(angle)
    for i in range(len(means)):
        for j in range(len(means)):
            down = i - (len(means) - 1) / 2
            right = j - (len(means) - 1) / 2
            x = point[0] + right * along - down * across
            y = point[1] + right * across + down * along
            means[i, j, lane] = _box_mean(integral, (x, y), (side / 2, side / 2))
