"""Drawn people. Legs matter most, since they place a person on the ground."""

import cv2
import numpy as np

from .collage import Spot, place
from .scene import Scene
from .textures import grain, paint_colour, swell

# The pixels that a figure is drawn at, before it is scaled to its distance.
TALL = 160
WIDE = 96
# Tints, in BGR.
SKIN = np.array([0.62, 0.78, 1.15])
DENIM = np.array([1.3, 0.95, 0.72])


def add_person(scene: Scene, label: int, rng: np.random.Generator, *, spot: Spot) -> None:
    """Add a figure with its feet on the spot, larger the lower it stands."""
    view = scene.pixels
    _, foot = spot
    nearness = max(foot / len(view) - 0.35, 0.05)
    height = int(np.clip(len(view) * (0.15 + 0.65 * nearness) * np.exp(rng.normal(0, 0.45)), 24, 1.8 * len(view)))
    width = int(height * WIDE / TALL * rng.uniform(0.8, 1.7))  # views are stretched sideways
    figure = _figure(float(view[len(view) // 2 :: 8, ::8].mean()), rng)
    figure = cv2.resize(figure, (width, height), interpolation=cv2.INTER_LINEAR)
    opacity = figure[..., 3].astype(np.float32) / 255
    # The colours were drawn on black, so an edge is darker by its opacity.
    pixels = cv2.convertScaleAbs(figure[..., :3] / np.maximum(opacity, 0.05)[..., None])
    place(scene, pixels, opacity, label=label, spot=spot)


def _figure(light: float, rng: np.random.Generator) -> np.ndarray:
    """A BGRA picture of someone who stands or walks."""
    figure = np.zeros((TALL, WIDE, 4), np.uint8)

    def limb(start: np.ndarray, end: np.ndarray, colour: np.ndarray, *, width: float) -> None:
        opaque = [*colour.tolist(), 255]
        cv2.line(figure, start.astype(int).tolist(), end.astype(int).tolist(), color=opaque, thickness=round(width))

    skin = SKIN * light * rng.uniform(0.5, 1.6)
    trousers = _cloth(light, rng)
    coat = _cloth(light, rng)
    shoes = _cloth(light, rng)
    shins = skin if rng.random() < 0.25 else trousers
    build = rng.uniform(0.75, 1.4)
    hip = np.array([WIDE / 2, rng.uniform(76, 90)])
    neck = np.array([WIDE / 2 + rng.normal(0, 6), 32])
    stride = abs(rng.normal(0, 13))
    for side in (-1, 1):
        ankle = np.array([WIDE / 2 + side * (5 + stride), TALL - 5 - abs(rng.normal(0, 3))])
        knee = (hip + ankle) / 2 + (side * 3 + rng.normal(0, 4), 0)
        limb(knee, ankle, shins, width=10 * build)
        limb(hip + np.array([side * 6, 0]), knee, trousers, width=14 * build)
        limb(ankle, ankle + np.array([rng.normal(0, 5), 1]), shoes, width=8)
    limb(neck + np.array([0, 8]), hip - (0, rng.uniform(0, 16)), coat, width=27 * build)
    for side in (-1, 1):
        shoulder = neck + np.array([side * 13 * build, 3])
        hand = shoulder + np.array([side * abs(rng.normal(5, 9)), rng.uniform(25, 52)])
        limb(shoulder, hand, skin if rng.random() < 0.3 else coat, width=8 * build)
    limb(neck - (0, 19), neck - (0, 15), skin, width=18)  # the face
    limb(neck - (0, 23), neck - (0, 21), _cloth(light, rng), width=15)  # hair, or a hat
    folds = rng.uniform(0.02, 0.22) * grain(TALL, WIDE, rng) + rng.uniform(0, 0.2) * swell(TALL, WIDE, rng)
    figure[..., :3] = cv2.convertScaleAbs(figure[..., :3] * np.maximum(1 + folds, 0)[..., None])
    return figure


def _cloth(light: float, rng: np.random.Generator) -> np.ndarray:
    draw = rng.random()
    if draw < 0.2:
        return paint_colour(0.25 * light, rng)
    if draw < 0.35:
        return DENIM * light * rng.uniform(0.3, 1.5)
    return paint_colour(light, rng)
