"""A simulated flight with a raw thermal camera that looks straight down."""

import cv2
import numpy as np

from underfoot.classes import TerrainClass

from .noise import fractal

CLASSES = {
    0: TerrainClass("road", "#c8c864", "landable"),  # with open ground, as in the paper's "road or plane"
    1: TerrainClass("building", "#dc3c3c"),
    2: TerrainClass("water", "#3264dc"),
    3: TerrainClass("mountain", "#1e6e32"),
}
ROAD, BUILDING, WATER, MOUNTAIN = CLASSES

WORLD = 640  # pixels, after which the land repeats
SPEED = 45  # pixels a second
COUNTS_PER_KELVIN = 100
NOISE_COUNTS = 6


class Flight:
    classes = CLASSES
    size = (320, 240)

    def __init__(self, seed: int = 0, width: int = size[0], height: int = size[1]) -> None:
        self._rng = rng = np.random.default_rng(seed)
        self.size = width, height
        self._heading = rng.uniform(0, 360)
        relief = fractal(rng, WORLD, WORLD, 3.2, 330)
        crags = fractal(rng, WORLD, WORLD, 1.9, 70)
        self._labels = np.select([relief < -0.85, relief > 0.6], [WATER, MOUNTAIN], ROAD).astype(np.uint8)
        celsius = 23 + 0.5 * fractal(rng, WORLD, WORLD, 1.7)
        for offset in range(int(rng.integers(20, 60)), WORLD, 160):
            celsius[offset : offset + 14] = celsius[:, offset : offset + 14] = 26.5
        sunlit = np.roll(crags, 2, 0) - crags
        celsius = np.where(self._labels == MOUNTAIN, 18.5 + 0.8 * crags + 1.4 * sunlit / sunlit.std(), celsius)
        self._celsius = np.where(self._labels == WATER, 12 + 0.4 * relief, celsius).astype(np.float32)
        for _ in range(260):
            self._build(*rng.integers(0, WORLD - 60, 2), *rng.integers(26, 60, 2))
        self._celsius = cv2.GaussianBlur(self._celsius + rng.uniform(-4, 4), (3, 3), 0.7)

    def render(self, seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """The uint16 frame, in hundredths of a kelvin, and its label ids."""
        width, height = self.size
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), self._heading + 12 * np.sin(seconds / 5), 1)
        matrix[:, 2] += (
            -SPEED * seconds * np.array([np.sin(np.radians(self._heading)), np.cos(np.radians(self._heading))]) % WORLD
        )
        celsius, labels = (
            cv2.warpAffine(plane, matrix, self.size, flags=how | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_WRAP)
            for plane, how in ((self._celsius, cv2.INTER_LINEAR), (self._labels, cv2.INTER_NEAREST))
        )
        counts = (celsius + 273.15) * COUNTS_PER_KELVIN + NOISE_COUNTS * self._rng.standard_normal(
            celsius.shape, np.float32
        )
        counts[height // 3, width // 5], counts[height // 2, width // 2] = 65535, 0  # a hot pixel and a dead one
        return counts.astype(np.uint16), labels

    def _build(self, x: int, y: int, width: int, depth: int) -> None:
        plot = np.s_[y : y + depth, x : x + width]
        if (self._labels[plot] == ROAD).all() and self._celsius[plot].max() < 26.4:
            self._celsius[plot] = self._rng.uniform(28.5, 32) + 0.8 * np.sign(np.sin(np.arange(width) / 1.5))
            self._celsius[y : y + depth // 2, x : x + width] -= 1.5  # the roof's shaded side
            self._labels[plot] = BUILDING
