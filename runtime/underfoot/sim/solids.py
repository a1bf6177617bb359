"""Where rays meet a course's rocks, posts and walls, and how those look."""

import numpy as np

from .course import Thing

SUN = np.array([-0.45, 0.4, 0.8], np.float32)
TEXELS = 110  # in a metre
# In BGR, and unlike the trail, from which no camera alone could tell them otherwise.
_PAINTS = np.array([(185, 188, 190), (58, 60, 64), (215, 220, 225), (60, 75, 150)], np.float32)
_STONE = np.array((112, 116, 120), np.float32)


def cast(
    thing: Thing, eye: np.ndarray, rays: np.ndarray, grain: np.ndarray, soil: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For rays of 3 x rows x columns: how many of its lengths away each meets the thing, or nan; and its colour."""
    half = np.array(thing.size, np.float32)[:, None, None] / 2
    middle = np.array([thing.x, thing.y, thing.bottom + thing.size[2] / 2], np.float32)[:, None, None]
    if not thing.is_box:  # a rock lies a quarter in the ground
        half[2] *= 4 / 3
        middle[2] *= 2 / 3
    start = (eye[:, None, None] - middle) / half
    steps = rays / half
    with np.errstate(all="ignore"):
        distance, light = {"rock": _on_ball, "ditch": _in_pit}.get(thing.kind, _on_cube)(start, steps)
        distance[distance <= 0] = np.nan
        x, y, z = np.nan_to_num(start + distance * steps, posinf=0, neginf=0) * half * TEXELS
    roughness = grain[(z + x).astype(int) % len(grain), (y + x).astype(int) % len(grain)]
    if thing.look is None:
        colour = soil
        shade = 1 + 0.08 * roughness
    elif thing.is_box:
        colour = _PAINTS[int(thing.look * len(_PAINTS))]
        shade = 0.9 + 0.3 * light + 0.05 * roughness
    else:
        colour = _STONE * (0.75 + 0.5 * thing.look)
        shade = 0.7 + 0.5 * np.nan_to_num(light) + 0.14 * roughness
    return distance, shade[..., None] * colour


def _on_cube(start: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distance, and how squarely the sun shines there."""
    towards = np.sign(steps)
    enters = (-towards - start) / steps
    distance = enters.max(0)
    light = -((enters == distance) * towards * SUN[:, None, None]).sum(0)
    return np.where(distance <= ((towards - start) / steps).min(0), distance, np.nan), light


def _in_pit(start: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where a ray that comes in at a cube's top meets its inside."""
    at_top = start + (1 - start[2]) / steps[2] * steps
    leaves = ((np.sign(steps) - start) / steps).min(0)
    return np.where((np.abs(at_top[:2]) <= 1).all(0) & (steps[2] < 0), leaves, np.nan), np.full_like(leaves, -1)


def _on_ball(start: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    square = (steps * steps).sum(0)
    nearest = -(start * steps).sum(0) / square
    distance = nearest - np.sqrt(nearest**2 - ((start * start).sum() - 1) / square)
    return distance, ((start + distance * steps) * SUN[:, None, None]).sum(0)
