"""Drawn obstacles and puddles. Real ones are few in any dataset, and the next one will look like none of them."""

import cv2
import numpy as np

from underfoot.sim.noise import fractal, tinted

from .collage import blend, place, random_spot

_GRAIN = fractal(np.random.default_rng(0), 1024, 1024, 1.1, 60)
_WARM = np.array([-1, 0, 1])
_SWELL = fractal(np.random.default_rng(1), 1024, 1024, 2.5, 200)


def patch(texture: np.ndarray, height: int, width: int, rng: np.random.Generator) -> np.ndarray:
    y, x = rng.integers(len(texture) - height), rng.integers(len(texture) - width)
    return texture[y : y + height, x : x + width]


def grain(height: int, width: int, rng: np.random.Generator) -> np.ndarray:
    return patch(_GRAIN, height, width, rng)


def swell(height: int, width: int, rng: np.random.Generator) -> np.ndarray:
    return patch(_SWELL, height, width, rng)


def paint_colour(light: float, rng: np.random.Generator) -> np.ndarray:
    """Mostly the dull colours of stone, wood and metal; sometimes a vivid one."""
    colour = np.exp(rng.normal(0, 0.6 if rng.random() < 0.3 else 0.08, 3) + rng.uniform(-0.05, 0.2) * _WARM)
    return colour / colour.mean() * light * np.exp(rng.normal(0.05, 0.55))


def add_obstacle(
    view: np.ndarray, labels: np.ndarray, label: int, ground: np.ndarray, rng: np.random.Generator
) -> None:
    """A rock, a log, a post, or a box with panels, which may be anything from a barrel to a shed."""
    on_ground = ground[labels[::4, ::4]]
    if not (spot := random_spot(on_ground, rng)):
        return
    x, foot = spot
    nearness = (foot - 4 * on_ground.any(1).argmax()) / len(view)
    shape = rng.choice(["rock", "log", "post", "box"], p=[0.25, 0.15, 0.2, 0.4])
    aspect = {"rock": 0.65, "log": 0.16, "post": 5.0, "box": 1.0}[shape] * np.exp(rng.normal(0, 0.35))
    size = len(view) * (0.1 + 0.4 * nearness) * np.exp(rng.normal(-0.1, 0.45))
    height, width = (int(np.clip(side, 6, 1.2 * len(view))) for side in (size * aspect**0.5, size / aspect**0.5))
    down, across = np.linspace(-1, 1, height, dtype=np.float32)[:, None], np.linspace(-1, 1, width, dtype=np.float32)
    power = 2 if shape == "rock" else np.exp(rng.uniform(1, 4))
    taper = 1 + rng.uniform(0, 0.5) * (1 - down) * (rng.random() < 0.3)
    outline = (
        np.abs(across * taper) ** power
        + np.abs(down) ** power
        + (0.13 if power == 2 else 0.03) * grain(height, width, rng)
    )
    roughness = rng.uniform(0.08, 0.25) if shape in ("rock", "log") else rng.uniform(0, 0.08)
    shade = 1 + rng.normal(0, 0.25) * across - rng.uniform(0, 0.35) * down + roughness * grain(height, width, rng)
    if shape == "box" and rng.random() < 0.3:  # painted, and evenly lit
        shade = np.ones_like(shade)
    light = view[foot // 2 :: 8, ::8].mean()
    pixels = tinted(shade, paint_colour(light, rng))
    if shape in ("box", "post"):
        for _ in range(rng.integers(-2, 7)):
            corners = (rng.uniform(-0.2, 1.2, (2, 2)) * (width, height)).astype(int)
            cv2.rectangle(
                pixels, corners[0], corners[1], paint_colour(light, rng).tolist(), int(rng.choice((-1, -1, 1, 2)))
            )
    shadow = view[max(foot - height // 8 - 1, 0) : foot + 2, max(x - width // 2, 0) : x + width // 2]
    shadow[:] = shadow * rng.uniform(0.5, 1)
    opacity = cv2.GaussianBlur((outline < 0.85).astype(np.float32), (3, 3), 0.7)
    place(view, labels, cv2.GaussianBlur(pixels, (3, 3), 0.7), opacity, label, x, foot)


def add_puddle(view: np.ndarray, labels: np.ndarray, label: int, ground: np.ndarray, rng: np.random.Generator) -> None:
    """Water that mirrors the scene above the horizon, or is milky with mud, inside a rim of wet ground."""
    on_ground = ground[labels[::4, ::4]]
    if not (spot := random_spot(on_ground, rng)):
        return
    x, y = spot
    horizon = 4 * int(on_ground.any(1).argmax())
    nearness = (y - horizon) / len(view)
    half_width = int(np.clip(len(view) * (0.08 + 0.6 * nearness) * np.exp(rng.normal(-0.15, 0.5)), 10, len(view)))
    half_height = int(np.clip(half_width * (0.1 + 0.5 * nearness) * np.exp(rng.normal(-0.1, 0.5)), 4, len(view) / 3))
    rows = np.arange(max(y - half_height, 0), min(y + half_height, len(view)))
    columns = np.arange(max(x - half_width, 0), min(x + half_width, view.shape[1]))
    box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    distance = np.hypot((rows[:, None] - y) / half_height, (columns - x) / half_width).astype(np.float32)
    distance += np.abs(
        0.1 * grain(3 * len(rows), len(columns), rng)[::3] + 0.16 * swell(3 * len(rows), len(columns), rng)[::3]
    )
    distance[~ground[labels[box]]] = 1
    mud = view[box].mean((0, 1)) * rng.uniform(0.55, 1.35) * (1 + rng.uniform(-0.03, 0.18) * _WARM)
    mirror = view[np.clip(((2 * horizon - rows) * rng.uniform(0.2, 1)).astype(int), 0, len(view) - 1)][:, columns]
    gloss = rng.uniform(0.04, 0.25) if rng.random() < 0.5 else rng.uniform(0.3, 0.85)
    water = gloss * cv2.GaussianBlur(mirror, (5, 9), 0) + (1 - gloss) * mud
    if rng.random() < 0.35:  # too shallow to hide the ground: dark mud, with glints
        glints = grain(3 * len(rows), len(columns), rng)[::3, :, None] > rng.uniform(0.3, 2)
        water = np.where(glints, water, view[box] * rng.uniform(0.5, 0.85) * (1 + rng.uniform(0, 0.08) * _WARM))
    water = cv2.convertScaleAbs(water)
    view[box] = view[box] * (1 - rng.uniform(0, 0.45) * np.clip((1 - distance) * 5, 0, 1))[..., None]
    place(view[box], labels[box], water, np.clip((0.86 - distance) * 18, 0, 1), label, len(columns) // 2, len(rows))


def add_shade(view: np.ndarray, labels: np.ndarray, ground: np.ndarray, rng: np.random.Generator) -> None:
    """Trees' shadows on the ground, which are neither puddles nor obstacles."""
    height, width = labels.shape
    canopy = (
        swell(3 * height // 2, width // 2, rng)[::3]
        + rng.uniform(0.2, 0.8) * grain(3 * height // 2, width // 2, rng)[::3]
    )
    shaded = (canopy > rng.uniform(0, 1)) & ground[labels[::2, ::2]]
    dark = cv2.transform(view, np.diag(rng.uniform(0.3, 0.65) * (1 - rng.uniform(0, 0.12) * _WARM)))
    blend(view, dark, cv2.resize(shaded.astype(np.float32), (width, height)))
