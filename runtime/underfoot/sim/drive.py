"""A simulated drive along a winding trail, over flat grass, between trees."""

import cv2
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

CAMERA_HEIGHT = 1.4  # metres, like every length here
SPEED = 3.0
TREE_SPACING = 3.0
SIGHT = 75.0
TEXELS = 60  # in a metre of ground
TILE = 512


class Drive:
    classes = CLASSES
    size = (640, 480)

    def __init__(self, seed: int = 0, width: int = size[0], height: int = size[1]) -> None:
        rng = np.random.default_rng(seed)
        self.size = width, height
        self._focal = 0.8 * width
        self._horizon = int(height * rng.uniform(0.36, 0.48))
        self._phase = rng.uniform(0, 100)
        self._half_width = rng.uniform(1.1, 1.7)
        soil = np.array([105, 125, 140]) * rng.uniform(0.9, 1.1, 3)
        self._trail = tinted(1 + 0.07 * fractal(rng, TILE, TILE, 0.5) + 0.06 * fractal(rng, TILE, TILE, 1.5), soil)
        lushness = fractal(rng, TILE, TILE, 1.6)[..., None] * np.array([0, 2, 9])
        green = np.array([52, 118, 88]) * rng.uniform(0.9, 1.1, 3) + lushness
        self._grass = tinted(1 + 0.22 * fractal(rng, TILE, TILE, 0.7), green)
        self._verge = 0.07 * fractal(rng, 1, TILE, 0.8)[0]
        self._backdrop, self._backdrop_labels = self._far_scenery(rng)
        self._sprites = [_tree(rng) for _ in range(5)]
        self._trees = rng.random((256, 3))  # how far out, how tall, and which sprite

    def render(self, seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """The BGR frame and its label ids."""
        width, height = self.size
        travelled = SPEED * seconds
        frame, labels = np.empty((height, width, 3), np.uint8), np.empty((height, width), np.uint8)
        frame[: self._horizon], labels[: self._horizon] = self._backdrop, self._backdrop_labels
        self._draw_ground(travelled, frame[self._horizon :], labels[self._horizon :])
        nearest = int(2 * travelled / TREE_SPACING) + 3
        for index in range(nearest + int(2 * SIGHT / TREE_SPACING), nearest, -1):
            self._draw_tree(index, travelled, frame, labels)
        return frame, labels

    def _centre(self, along: np.ndarray | float) -> np.ndarray:
        return 2.2 * np.sin(along / 13 + self._phase) + 0.8 * np.sin(along / 5.3 + 2 * self._phase)

    def _far_scenery(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        width, rows = self.size[0], self._horizon
        haze = np.linspace(0.1, 0.7, rows)[:, None] + 0.3 * fractal(rng, 3 * rows, width, 1.7)[::3]
        sky = np.array([245, 190, 140]) + np.clip(haze, 0, 1)[..., None] * np.array([8, 60, 108])
        wood = tinted(1 + 0.3 * fractal(rng, rows, width, 1.0, 24), np.array([50, 74, 56]))
        wooded = np.arange(rows)[:, None] > rows * (0.74 + 0.045 * fractal(rng, 1, width, 1.0))
        return np.where(wooded[..., None], wood, sky).astype(np.uint8), np.where(wooded, TREES, SKY).astype(np.uint8)

    def _draw_ground(self, travelled: float, frame: np.ndarray, labels: np.ndarray) -> None:
        width = self.size[0]
        ahead = self._focal * CAMERA_HEIGHT / (np.arange(len(frame))[:, None] + 3.0)
        along = travelled + ahead
        bend = (self._centre(along) - self._centre(travelled)).astype(np.float32)
        aside = (np.arange(width, dtype=np.float32) - width / 2) * (ahead / self._focal).astype(np.float32) - bend
        texel_x = aside * TEXELS
        texel_y = np.repeat((along * TEXELS / 3 % TILE).astype(np.float32), width, 1)  # stretched, as ruts are
        on_trail = np.abs(aside) < self._half_width + self._verge[(along * 8).astype(int) % TILE]
        frame[:] = cv2.remap(self._grass, texel_x, texel_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        trail = cv2.remap(self._trail, texel_x, texel_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        cv2.copyTo(trail, on_trail.view(np.uint8), frame)
        labels[:] = np.where(on_trail, TRAIL, GRASS)

    def _draw_tree(self, index: int, travelled: float, frame: np.ndarray, labels: np.ndarray) -> None:
        width, height = self.size
        out, tall, look = self._trees[index % len(self._trees)]
        along = index * TREE_SPACING / 2
        aside = (6 + 13 * out) * (1 if index % 2 else -1) + self._centre(along) - self._centre(travelled)
        per_metre = self._focal / (along - travelled)
        sprite = self._sprites[int(look * len(self._sprites))]
        zoom = (4 + 4 * tall) * per_metre / len(sprite)
        left = width / 2 + aside * per_metre - zoom * sprite.shape[1] / 2
        top = self._horizon + CAMERA_HEIGHT * per_metre - zoom * len(sprite)
        x0, x1 = max(int(left), 0), min(int(left + zoom * sprite.shape[1]), width)
        y0, y1 = max(int(top), 0), min(int(top + zoom * len(sprite)), height)
        if x0 < x1 and y0 < y1:
            placed = cv2.warpAffine(sprite, np.array([[zoom, 0, left - x0], [0, zoom, top - y0]]), (x1 - x0, y1 - y0))
            solid = placed[..., 3] > 200
            cv2.copyTo(cv2.cvtColor(placed, cv2.COLOR_BGRA2BGR), solid.view(np.uint8), frame[y0:y1, x0:x1])
            labels[y0:y1, x0:x1][solid] = TREES


def _tree(rng: np.random.Generator) -> np.ndarray:
    """A BGRA picture of one tree."""
    y, x = np.mgrid[-1:1:192j, -1:1:144j]
    crown = np.hypot(x, (y + 0.08) / 0.92) + 0.07 * fractal(rng, 192, 144, 1.2, 30) < 0.85
    trunk = (np.abs(x) < 0.05) & (y > 0)
    shade = 0.95 - 0.3 * y + 0.33 * fractal(rng, 192, 144, 1.1, 20)
    colours = np.where((trunk & ~crown)[..., None], [38, 46, 56], np.array([40, 78, 52]) * rng.uniform(0.8, 1.2, 3))
    return np.dstack([tinted(shade, colours), (crown | trunk).astype(np.uint8) * 255])
