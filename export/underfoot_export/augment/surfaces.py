"""Drawn surfaces that fill the ground: open water, and dry ground of other kinds to tell it from."""

import cv2
import numpy as np

from .collage import blend
from .textures import grain, swell

# Tints, in BGR.
CLEAR_WATER = np.array([[1.5, 1, 0.55], [1.22, 1, 0.8], [1.25, 1.2, 0.6]])  # blue, slate and teal
MURKY_WATER = np.array([[0.9, 1.1, 0.95], [0.8, 1, 1.15], [1.05, 1, 0.95]])  # green, mud and grey
DRY_GROUND = np.array([[0.78, 1, 1.2], [0.9, 1, 1.08], [1, 1, 1], [0.6, 1.25, 1], [0.8, 1.15, 0.95]])  # earth to grass


def open_water(view: np.ndarray, top: int, rng: np.random.Generator) -> np.ndarray:
    """Water for the rows from `top` down: its own colour, the far side's reflection, and waves."""
    height = len(view) - top
    width = view.shape[1]
    # Murky water with waves would look like earth or grass, so it is calm, and known by its reflection.
    if rng.random() < 0.6:
        colour = _colour(view, CLEAR_WATER, rng)
        roughness = np.exp(rng.uniform(-4, -1.4))
        gloss = rng.uniform(0, 0.8) ** 2
    else:
        colour = _colour(view, MURKY_WATER, rng)
        roughness = np.exp(rng.uniform(-4.5, -3))
        gloss = rng.uniform(0.2, 0.9)
    waves = _receding(height, width, rng, squash=rng.uniform(1.5, 4))
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    mirrored = (top - y * rng.uniform(0.6, 1.6) + 60 * roughness * waves).clip(0, top - 1).astype(np.float32)
    mirror = cv2.blur(cv2.remap(view, x, mirrored, interpolation=cv2.INTER_LINEAR), (3, int(rng.integers(1, 16))))
    shade = 1 + roughness * waves + rng.uniform(-0.5, 0.2) * (y / height - 0.5)
    water = (np.float32(gloss) * mirror + (1 - gloss) * colour) * shade[..., None]
    if rng.random() < 0.15:  # foam, or glitter
        water += np.clip(waves - rng.uniform(0.8, 2), 0, 1)[..., None] * rng.uniform(50, 160)
    return cv2.convertScaleAbs(np.maximum(water, 0))


def dry_ground(view: np.ndarray, top: int, rng: np.random.Generator) -> np.ndarray:
    """Earth, gravel or grass for the rows from `top` down, with patches and ruts."""
    height = len(view) - top
    width = view.shape[1]
    patches = _receding(height, width, rng, squash=rng.uniform(0.5, 2))
    ruts = _receding(height, width, rng, squash=rng.uniform(0.02, 0.2))
    grit = cv2.GaussianBlur(rng.standard_normal((height, width), np.float32), (3, 3), rng.uniform(0.5, 1.5))
    shade = 1 + rng.uniform(0.02, 0.2) * patches + rng.uniform(0, 0.12) * ruts + rng.uniform(0.03, 0.4) * grit
    return cv2.convertScaleAbs(np.maximum(shade, 0)[..., None] * _colour(view, DRY_GROUND, rng))


def lay(view: np.ndarray, surface: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Put a surface on the view's lowest rows, within banks, and say where it lies."""
    height, width = surface.shape[:2]
    down = np.linspace(0, 1, height, dtype=np.float32)[:, None]
    across = np.linspace(-1, 1, width, dtype=np.float32)
    inside = down + np.zeros_like(across)
    if rng.random() < 0.3:  # a near bank
        inside = np.minimum(inside, rng.uniform(0.4, 1) - down + rng.normal(0, 0.2) * across)
    if rng.random() < 0.25:  # a bank to one side
        inside = np.minimum(inside, rng.choice((-1, 1)) * across + rng.uniform(-0.2, 0.4) + rng.normal(0, 0.4) * down)
    inside = inside - rng.uniform(0, 0.06) * np.abs(swell(height, width, rng))
    opacity = np.clip(60 * inside, 0, 1).astype(np.float32)
    blend(view[-height:], surface, opacity)
    return np.pad(opacity > 0.5, ((len(view) - height, 0), (0, 0)))


def _colour(view: np.ndarray, tints: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    tint = tints[rng.integers(len(tints))] ** rng.uniform(0.6, 1.4) * np.exp(rng.normal(0, 0.03, 3))
    return (tint * view[::8, ::8].mean() * np.exp(rng.normal(-0.1, 0.35))).astype(np.float32)


def _receding(height: int, width: int, rng: np.random.Generator, *, squash: float) -> np.ndarray:
    """A texture that shrinks with distance. Its lines run across the view, or along it if `squash` is below one."""
    distance = 1 / (np.linspace(0, 1, height)[:, None] + rng.uniform(0.15, 0.9)) * np.exp(rng.uniform(-1.2, 0.7))
    x = (0.5 * distance * (np.arange(width) - rng.uniform(0.2, 0.8) * width)).astype(np.float32)
    y = (squash * height * distance).astype(np.float32).repeat(width, 1)
    return cv2.remap(grain(512, 512, rng), x, y, interpolation=cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
