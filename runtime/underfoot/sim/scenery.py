"""What the simulated landscapes are made of."""

import numpy as np

from underfoot.classes import TerrainClass

from .noise import fractal, tinted

# Names and ids are those of the shipped models' training data, so that they can be scored here.
CLASSES = {
    1: TerrainClass("smooth_trail", "#b2b099", "drivable"),
    2: TerrainClass("grass", "#80ff00", "drivable"),
    7: TerrainClass("high_vegetation", "#285000"),
    8: TerrainClass("sky", "#0158ff", "sky"),
}
TRAIL, GRASS, TREES, SKY = CLASSES
TEXELS = 60  # in a metre of ground
TILE = 512


def trail_texture(rng: np.random.Generator) -> np.ndarray:
    soil = np.array([105, 125, 140]) * rng.uniform(0.9, 1.1, 3)
    grit = fractal(rng, TILE, TILE, slope=0.5)
    patches = fractal(rng, TILE, TILE, slope=1.5)
    return tinted(1 + 0.07 * grit + 0.06 * patches, soil)


def grass_texture(rng: np.random.Generator) -> np.ndarray:
    lushness = fractal(rng, TILE, TILE, slope=1.6)[..., None] * np.array([0, 2, 9])
    green = np.array([52, 118, 88]) * rng.uniform(0.9, 1.1, 3) + lushness
    blades = fractal(rng, TILE, TILE, slope=0.7)
    return tinted(1 + 0.22 * blades, green)


def far_scenery(rng: np.random.Generator, rows: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The sky and a line of woods above the horizon, and their label ids."""
    clouds = fractal(rng, 3 * rows, width, slope=1.7)[::3]  # flattened, as distance makes them
    haze = np.linspace(0.1, 0.7, rows)[:, None] + 0.3 * clouds
    sky = np.array([245, 190, 140]) + np.clip(haze, 0, 1)[..., None] * np.array([8, 60, 108])
    leaves = fractal(rng, rows, width, slope=1.0, longest=24)
    wood = tinted(1 + 0.3 * leaves, np.array([50, 74, 56]))
    skyline = rows * (0.74 + 0.045 * fractal(rng, 1, width, slope=1.0))
    wooded = np.arange(rows)[:, None] > skyline
    picture = np.where(wooded[..., None], wood, sky).astype(np.uint8)
    return picture, np.where(wooded, TREES, SKY).astype(np.uint8)


def tree_sprite(rng: np.random.Generator) -> np.ndarray:
    """A BGRA picture of one tree."""
    height = 192
    width = 144
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
    raggedness = fractal(rng, height, width, slope=1.2, longest=30)
    crown = np.hypot(x, (y + 0.08) / 0.92) + 0.07 * raggedness < 0.85
    trunk = (np.abs(x) < 0.05) & (y > 0)
    shade = 0.95 - 0.3 * y + 0.33 * fractal(rng, height, width, slope=1.1, longest=20)
    foliage = np.array([40, 78, 52]) * rng.uniform(0.8, 1.2, 3)
    bark = np.array([38, 46, 56])
    colours = np.where((trunk & ~crown)[..., None], bark, foliage)
    alpha = np.where(crown | trunk, 255, 0).astype(np.uint8)
    return np.dstack([tinted(shade, colours), alpha])
