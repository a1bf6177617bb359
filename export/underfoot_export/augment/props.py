"""Drawn obstacles and puddles. Real ones are few in any dataset, and the next one will look like none of them.

In each function, `ground` says which labels are ground.
"""

import cv2
import numpy as np

from underfoot.sim.noise import tinted

from .collage import place, random_spot
from .scene import Scene
from .textures import WARM, grain, paint_colour, swell

ASPECTS = {"rock": 0.65, "log": 0.16, "post": 5.0, "box": 1.0}  # height over width
CHANCES = (0.25, 0.15, 0.2, 0.4)  # of those shapes


def add_obstacle(scene: Scene, label: int, rng: np.random.Generator, *, ground: np.ndarray) -> None:
    """Add a rock, a log, a post, or a box with panels, which may be anything from a barrel to a shed."""
    view, labels = scene
    on_ground = ground[labels[::4, ::4]]
    spot = random_spot(on_ground, rng)
    if not spot:
        return
    x, foot = spot
    nearness = (foot - _horizon(on_ground)) / len(view)
    shape = str(rng.choice(list(ASPECTS), p=CHANCES))
    aspect = ASPECTS[shape] * np.exp(rng.normal(0, 0.35))
    size = len(view) * (0.1 + 0.4 * nearness) * np.exp(rng.normal(-0.1, 0.45))
    height = int(np.clip(size * aspect**0.5, 6, 1.2 * len(view)))
    width = int(np.clip(size / aspect**0.5, 6, 1.2 * len(view)))
    opacity = _outline(shape, (height, width), rng)
    pixels = _surface(shape, (height, width), rng, light=view[foot // 2 :: 8, ::8].mean())
    shadow = view[max(foot - height // 8 - 1, 0) : foot + 2, max(x - width // 2, 0) : x + width // 2]
    shadow[:] = shadow * rng.uniform(0.5, 1)
    place(scene, pixels, opacity, label=label, spot=spot)


def _horizon(on_ground: np.ndarray) -> int:
    """The highest row with ground, from a mask that samples every fourth pixel."""
    return 4 * int(on_ground.any(1).argmax())


def _axes(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """A column and a row that run from -1 to 1."""
    return np.linspace(-1, 1, height, dtype=np.float32)[:, None], np.linspace(-1, 1, width, dtype=np.float32)


def _outline(shape: str, size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """An obstacle's opacity: between an ellipse and a rectangle, with a rough edge, and sometimes narrower on top."""
    down, across = _axes(*size)
    power = 2 if shape == "rock" else np.exp(rng.uniform(1, 4))
    taper = 1 + rng.uniform(0, 0.5) * (1 - down)
    if rng.random() < 0.3:
        across = across * taper
    roughness = 0.13 if shape == "rock" else 0.03
    distance = np.abs(across) ** power + np.abs(down) ** power + roughness * grain(*size, rng)
    return cv2.GaussianBlur((distance < 0.85).astype(np.float32), (3, 3), 0.7)


def _surface(shape: str, size: tuple[int, int], rng: np.random.Generator, *, light: float) -> np.ndarray:
    """An obstacle's pixels."""
    height, width = size
    down, across = _axes(height, width)
    roughness = rng.uniform(0.08, 0.25) if shape in ("rock", "log") else rng.uniform(0, 0.08)
    shade = 1 + rng.normal(0, 0.25) * across - rng.uniform(0, 0.35) * down + roughness * grain(height, width, rng)
    if shape == "box" and rng.random() < 0.3:  # painted, and evenly lit
        shade = np.ones_like(shade)
    pixels = tinted(shade, paint_colour(light, rng))
    if shape in ("box", "post"):
        for _ in range(rng.integers(-2, 7)):  # panels
            corner, opposite = (rng.uniform(-0.2, 1.2, (2, 2)) * (width, height)).astype(int)
            colour = paint_colour(light, rng).tolist()
            thickness = int(rng.choice((cv2.FILLED, cv2.FILLED, 1, 2)))
            cv2.rectangle(pixels, corner, opposite, color=colour, thickness=thickness)
    return cv2.GaussianBlur(pixels, (3, 3), 0.7)


def add_puddle(scene: Scene, label: int, rng: np.random.Generator, *, ground: np.ndarray) -> None:
    """Add water that mirrors the scene above the horizon, or is milky with mud, inside a rim of wet ground."""
    view, labels = scene
    on_ground = ground[labels[::4, ::4]]
    spot = random_spot(on_ground, rng)
    if not spot:
        return
    x, y = spot
    horizon = _horizon(on_ground)
    nearness = (y - horizon) / len(view)
    half_width = int(np.clip(len(view) * (0.08 + 0.6 * nearness) * np.exp(rng.normal(-0.15, 0.5)), 10, len(view)))
    half_height = int(np.clip(half_width * (0.1 + 0.5 * nearness) * np.exp(rng.normal(-0.1, 0.5)), 4, len(view) / 3))
    rows = np.arange(max(y - half_height, 0), min(y + half_height, len(view)))
    columns = np.arange(max(x - half_width, 0), min(x + half_width, view.shape[1]))
    box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    tall = 3 * len(rows), len(columns)  # every third row of a texture of this size looks foreshortened

    distance = np.hypot((rows[:, None] - y) / half_height, (columns - x) / half_width).astype(np.float32)
    distance += np.abs(0.1 * grain(*tall, rng)[::3] + 0.16 * swell(*tall, rng)[::3])
    distance[~ground[labels[box]]] = 1

    mud = view[box].mean((0, 1)) * rng.uniform(0.55, 1.35) * (1 + rng.uniform(-0.03, 0.18) * WARM)
    mirrored_rows = np.clip(((2 * horizon - rows) * rng.uniform(0.2, 1)).astype(int), 0, len(view) - 1)
    mirror = view[mirrored_rows][:, columns]
    gloss = rng.uniform(0.04, 0.25) if rng.random() < 0.5 else rng.uniform(0.3, 0.85)
    water = gloss * cv2.GaussianBlur(mirror, (5, 9), 0) + (1 - gloss) * mud
    if rng.random() < 0.35:  # too shallow to hide the ground: dark mud, with glints
        glints = grain(*tall, rng)[::3, :, None] > rng.uniform(0.3, 2)
        water = np.where(glints, water, view[box] * rng.uniform(0.5, 0.85) * (1 + rng.uniform(0, 0.08) * WARM))

    wetness = rng.uniform(0, 0.45) * np.clip((1 - distance) * 5, 0, 1)
    view[box] = view[box] * (1 - wetness)[..., None]
    opacity = np.clip((0.86 - distance) * 18, 0, 1)
    around = Scene(view[box], labels[box])
    place(around, cv2.convertScaleAbs(water), opacity, label=label, spot=(len(columns) // 2, len(rows)))
