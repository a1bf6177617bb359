"""A patch of real ground or water, repeated until it fills a view. Few frames have enough of either on its own."""

import cv2
import numpy as np

from .camera import framed
from .scene import Scene

LEAST_HEIGHT = 20  # pixels; a smaller patch would be a pattern, and no surface
LEAST_CONTRAST = 0.05  # a plainer one could as well be a wall
STEP = 4  # pixels between the rows that are searched, and twice as many between the columns


def level_patch(scene: Scene, rng: np.random.Generator, *, level: np.ndarray) -> Scene | None:
    """One of the larger rectangles that hold only labels which are `level`, if there is any."""
    inside = np.pad(level[scene.labels[::STEP, :: 2 * STEP]], 1).view(np.uint8)
    room = cv2.distanceTransform(inside, cv2.DIST_C, 3)[1:-1, 1:-1] - 1
    places = np.argwhere(room >= max(0.7 * room.max(), LEAST_HEIGHT / 2 / STEP))
    if not len(places):
        return None
    row, column = places[rng.integers(len(places))]
    reach = int(room[row, column])
    box = np.s_[STEP * (row - reach) : STEP * (row + reach), 2 * STEP * (column - reach) : 2 * STEP * (column + reach)]
    pixels = scene.pixels[box]
    has_texture = pixels[..., 1].std() > LEAST_CONTRAST * pixels.mean()
    return Scene(pixels, scene.labels[box]) if has_texture else None


def carpet(patch: Scene, size: tuple[int, int], rng: np.random.Generator) -> Scene:
    """The patch beside its mirror images, as a camera that looks down on it sees them recede."""
    rows, columns = patch.labels.shape
    near = max(size[0] / rng.uniform(1.5, 4), columns * rng.uniform(0.6, 1))
    near = min(near, 3 * columns)
    far = near * rng.uniform(1, 1.7)
    depth = near * rng.uniform(0.3, 0.75)
    corners = np.array([[-far, -depth], [far, -depth], [near, depth], [-near, depth]]) / 2
    corners += rng.uniform(0, 2, 2) * (columns, rows)
    view_corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size
    return framed(patch, cv2.getPerspectiveTransform(view_corners.astype(np.float32), corners.astype(np.float32)), size)
