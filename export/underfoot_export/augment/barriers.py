"""Plain walls, blocks and posts. They have no texture to be known by, and may be the colour of the ground."""

import cv2
import numpy as np

from underfoot.sim.noise import tinted

from .collage import place, random_spot
from .scene import Scene
from .textures import WARM, grain, paint_colour, swell

# The least and the most width and height, as shares of the view's.
SIZES = np.array(
    [
        [(0.4, 0.1), (1.9, 0.9)],  # a wall
        [(0.06, 0.07), (0.45, 0.5)],  # a block
        [(0.018, 0.12), (0.1, 0.9)],  # a post
    ]
)
CHANCES = (0.16, 0.37, 0.47)


def add_barrier(scene: Scene, label: int, rng: np.random.Generator, *, ground: np.ndarray) -> None:
    """Stand one on the ground. `ground` says which labels are ground."""
    view, labels = scene
    on_ground = ground[labels[::4, ::4]]
    spot = random_spot(on_ground, rng)
    if not spot:
        return
    least, most = np.log(rng.choice(SIZES, p=CHANCES))
    width, height = np.maximum(np.exp(rng.uniform(least, most)) * labels.shape[::-1], 6).astype(int)
    colour = _colour(view[::4, ::4][on_ground].mean(0), rng)
    pixels = tinted(_shading((height, width), rng), colour)
    place(scene, pixels, _outline((height, width), rng), label=label, spot=spot)


def _colour(ground_colour: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    light = float(ground_colour.mean())
    draw = rng.random()
    if draw < 0.5:  # concrete, plaster or steel
        return light * np.exp(rng.normal(0.05, 0.33)) * (1 + rng.normal(0.01, 0.03) * WARM)
    if draw < 0.75:
        return ground_colour * np.exp(rng.choice((-1, 1)) * rng.uniform(0.08, 0.35))
    return paint_colour(light, rng)


def _shading(size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    height, width = size
    shade = np.ones(size, np.float32)
    if rng.random() < 0.55:  # weathered
        shade += rng.uniform(0, 0.06) * grain(height, width, rng) + rng.uniform(0, 0.08) * swell(height, width, rng)
    if rng.random() < 0.4:  # its top shows
        shade[: int(height * rng.uniform(0.03, 0.3))] *= rng.uniform(1.05, 1.4)
    if rng.random() < 0.4:  # and a side
        shade[:, : int(width * rng.uniform(0.1, 0.9))] *= np.exp(rng.normal(0, 0.2))
    if rng.random() < 0.4:  # its foot is dirty, or in shadow
        shade[-int(rng.integers(2, 6)) :] *= rng.uniform(0.4, 0.9)
    return shade


def _outline(size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Its opacity. It may stand at an angle, so that one end is further away."""
    height, width = size
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], float)
    if rng.random() < 0.5:
        top, bottom = ((0, 3), (1, 2))[rng.integers(2)]
        recess = min(height, width) * rng.uniform(0, 0.5)
        corners[bottom, 1] -= recess
        corners[top, 1] += recess * rng.uniform(0, 0.6)
    opacity = np.zeros(size, np.float32)
    cv2.fillConvexPoly(opacity, corners.astype(np.int32), color=1)
    return opacity
