"""A simulated flight with a raw thermal camera that looks straight down."""

import cv2
import numpy as np

from underfoot.classes import TerrainClass
from underfoot.images.samples import COUNTS_PER_KELVIN, ZERO_CELSIUS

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
NOISE_COUNTS = 6
STREET_CELSIUS = 26.5
STREET_WIDTH = 14
STREET_SPACING = 160


class Flight:
    """One land for each seed. Its random numbers are drawn in a fixed order, on which every pixel depends."""

    classes = CLASSES
    size = (320, 240)

    def __init__(self, seed: int = 0, width: int = size[0], height: int = size[1]) -> None:
        self.size = width, height
        self._rng = np.random.default_rng(seed)
        self._heading = self._rng.uniform(0, 360)
        self.celsius, self.labels = _bare_land(self._rng)
        self.streets = (self.labels == ROAD) & (self.celsius == STREET_CELSIUS)
        for _ in range(260):
            self._try_building()
        weather = self._rng.uniform(-4, 4)
        self.celsius = cv2.GaussianBlur(self.celsius + weather, ksize=(3, 3), sigmaX=0.7)

    def render(self, seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """The uint16 frame, in hundredths of a kelvin, and its label ids."""
        width, height = self.size
        yaw = self._heading + 12 * np.sin(seconds / 5)
        to_land = cv2.getRotationMatrix2D((width / 2, height / 2), angle=yaw, scale=1)
        course = np.radians(self._heading)
        flown = -SPEED * seconds * np.array([np.sin(course), np.cos(course)])
        to_land[:, 2] += flown % WORLD
        celsius = self._seen(self.celsius, to_land, cv2.INTER_LINEAR)
        labels = self._seen(self.labels, to_land, cv2.INTER_NEAREST)
        noise = NOISE_COUNTS * self._rng.standard_normal(celsius.shape, np.float32)
        counts = (celsius + ZERO_CELSIUS) * COUNTS_PER_KELVIN + noise
        counts[height // 3, width // 5] = 65535  # a hot pixel
        counts[height // 2, width // 2] = 0  # a dead one
        return counts.astype(np.uint16), labels

    def _seen(self, plane: np.ndarray, to_land: np.ndarray, interpolation: int) -> np.ndarray:
        flags = interpolation | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(plane, to_land, self.size, flags=flags, borderMode=cv2.BORDER_WRAP)

    def _try_building(self) -> None:
        """Put a building on a random plot, if that is open ground with no street on it."""
        x, y = self._rng.integers(0, WORLD - 60, 2)
        width, depth = self._rng.integers(26, 60, 2)
        plot = np.s_[y : y + depth, x : x + width]
        if (self.labels[plot] == ROAD).all() and self.celsius[plot].max() < STREET_CELSIUS - 0.1:
            ribs = 0.8 * np.sign(np.sin(np.arange(width) / 1.5))
            self.celsius[plot] = self._rng.uniform(28.5, 32) + ribs
            self.celsius[y : y + depth // 2, x : x + width] -= 1.5  # the roof's shaded side
            self.labels[plot] = BUILDING


def _bare_land(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The temperatures and label ids of lakes, mountains, and open ground with a grid of streets."""
    relief = fractal(rng, WORLD, WORLD, slope=3.2, longest=330)
    crags = fractal(rng, WORLD, WORLD, slope=1.9, longest=70)
    labels = np.select([relief < -0.85, relief > 0.6], [WATER, MOUNTAIN], default=ROAD).astype(np.uint8)
    celsius = 23 + 0.5 * fractal(rng, WORLD, WORLD, slope=1.7)
    first_street = int(rng.integers(20, 60))
    for offset in range(first_street, WORLD, STREET_SPACING):
        street = slice(offset, offset + STREET_WIDTH)
        celsius[street, :] = STREET_CELSIUS
        celsius[:, street] = STREET_CELSIUS
    sunlit = np.roll(crags, 2, axis=0) - crags
    celsius = np.where(labels == MOUNTAIN, 18.5 + 0.8 * crags + 1.4 * sunlit / sunlit.std(), celsius)
    celsius = np.where(labels == WATER, 12 + 0.4 * relief, celsius)
    return celsius.astype(np.float32), labels
