"""Random textures and colours for what is drawn. The large arrays are made on first use, not on import."""

from functools import cache

import numpy as np

from underfoot.sim.noise import fractal

WARM = np.array([-1, 0, 1])  # in BGR, the direction from blue to red
SIDE = 1024


def grain(height: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """A patch of fine texture, of deviation one."""
    return _patch(_texture(seed=0, slope=1.1, longest=60), (height, width), rng)


def swell(height: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """A patch of smooth texture, of deviation one."""
    return _patch(_texture(seed=1, slope=2.5, longest=200), (height, width), rng)


def sensor_noise(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """White noise of deviation one. Cutting it from a stock is quicker than drawing it."""
    stock = _white_noise()
    size = int(np.prod(shape))
    start = rng.integers(len(stock) - size)
    return stock[start : start + size].reshape(shape)


def paint_colour(light: float, rng: np.random.Generator) -> np.ndarray:
    """A colour of about this brightness: mostly a dull one of stone, wood or metal, and sometimes a vivid one."""
    spread = 0.6 if rng.random() < 0.3 else 0.08
    colour = np.exp(rng.normal(0, spread, 3) + rng.uniform(-0.05, 0.2) * WARM)
    return colour / colour.mean() * light * np.exp(rng.normal(0.05, 0.55))


def _patch(texture: np.ndarray, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    height, width = shape
    top = rng.integers(SIDE - height)
    left = rng.integers(SIDE - width)
    return texture[top : top + height, left : left + width]


@cache
def _texture(seed: int, slope: float, longest: float) -> np.ndarray:
    return fractal(np.random.default_rng(seed), SIDE, SIDE, slope=slope, longest=longest)


@cache
def _white_noise() -> np.ndarray:
    return np.random.default_rng(0).standard_normal(1 << 21, np.float32)
