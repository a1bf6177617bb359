"""A simulated drive along a winding trail, over flat grass, between trees."""

import cv2
import numpy as np

from .noise import fractal
from .scenery import CLASSES, GRASS, TEXELS, TILE, TRAIL, TREES, far_scenery, grass_texture, trail_texture, tree_sprite

CAMERA_HEIGHT = 1.4  # metres, like every length here
SPEED = 3.0
TREE_SPACING = 3.0
SIGHT = 75.0


class Drive:
    """One landscape for each seed. Its random numbers are drawn in a fixed order, on which every pixel depends."""

    classes = CLASSES
    size = (640, 480)

    def __init__(self, seed: int = 0, width: int = size[0], height: int = size[1]) -> None:
        rng = np.random.default_rng(seed)
        self.size = width, height
        self._focal = 0.8 * width
        self._horizon = int(height * rng.uniform(0.36, 0.48))
        self._phase = rng.uniform(0, 100)
        self._half_width = rng.uniform(1.1, 1.7)
        self._trail = trail_texture(rng)
        self._grass = grass_texture(rng)
        self._verge = 0.07 * fractal(rng, 1, TILE, slope=0.8)[0]  # how far the trail's edge wanders
        self._backdrop, self._backdrop_labels = far_scenery(rng, self._horizon, width)
        self._sprites = [tree_sprite(rng) for _ in range(5)]
        self._trees = rng.random((256, 3))  # how far out, how tall, and which sprite

    def render(self, seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """The BGR frame and its label ids."""
        width, height = self.size
        travelled = SPEED * seconds
        frame = np.empty((height, width, 3), np.uint8)
        labels = np.empty((height, width), np.uint8)
        frame[: self._horizon] = self._backdrop
        labels[: self._horizon] = self._backdrop_labels
        self._draw_ground(travelled, frame[self._horizon :], labels[self._horizon :])
        # Trees stand on alternate sides, and the farthest is drawn first.
        nearest = int(2 * travelled / TREE_SPACING) + 3
        farthest = nearest + int(2 * SIGHT / TREE_SPACING)
        for index in range(farthest, nearest, -1):
            self._draw_tree(index, travelled=travelled, frame=frame, labels=labels)
        return frame, labels

    def _centre(self, along: np.ndarray | float) -> np.ndarray:
        """How far to the right the trail's middle lies, this far along it."""
        return 2.2 * np.sin(along / 13 + self._phase) + 0.8 * np.sin(along / 5.3 + 2 * self._phase)

    def _draw_ground(self, travelled: float, frame: np.ndarray, labels: np.ndarray) -> None:
        rows, width = labels.shape
        below_horizon = np.arange(rows)[:, None] + 3.0
        ahead = self._focal * CAMERA_HEIGHT / below_horizon
        along = travelled + ahead
        bend = (self._centre(along) - self._centre(travelled)).astype(np.float32)
        metres_per_pixel = (ahead / self._focal).astype(np.float32)
        aside = (np.arange(width, dtype=np.float32) - width / 2) * metres_per_pixel - bend
        texel_x = aside * TEXELS
        texel_y = np.repeat((along * TEXELS / 3 % TILE).astype(np.float32), width, axis=1)  # stretched, as ruts are
        on_trail = np.abs(aside) < self._half_width + self._verge[(along * 8).astype(int) % TILE]
        frame[:] = _sampled(self._grass, texel_x, texel_y)
        cv2.copyTo(_sampled(self._trail, texel_x, texel_y), mask=on_trail.view(np.uint8), dst=frame)
        labels[:] = GRASS
        labels[on_trail] = TRAIL

    def _draw_tree(self, index: int, *, travelled: float, frame: np.ndarray, labels: np.ndarray) -> None:
        width, height = self.size
        out, tall, look = self._trees[index % len(self._trees)]
        along = index * TREE_SPACING / 2
        side = 1 if index % 2 else -1
        aside = (6 + 13 * out) * side + self._centre(along) - self._centre(travelled)
        pixels_per_metre = self._focal / (along - travelled)
        sprite = self._sprites[int(look * len(self._sprites))]
        sprite_height, sprite_width = sprite.shape[:2]
        zoom = (4 + 4 * tall) * pixels_per_metre / sprite_height
        left = width / 2 + aside * pixels_per_metre - zoom * sprite_width / 2
        top = self._horizon + CAMERA_HEIGHT * pixels_per_metre - zoom * sprite_height
        columns = slice(max(int(left), 0), min(int(left + zoom * sprite_width), width))
        rows = slice(max(int(top), 0), min(int(top + zoom * sprite_height), height))
        if columns.start >= columns.stop or rows.start >= rows.stop:
            return
        placement = np.array([[zoom, 0, left - columns.start], [0, zoom, top - rows.start]])
        placed = cv2.warpAffine(sprite, placement, (columns.stop - columns.start, rows.stop - rows.start))
        solid = placed[..., 3] > 200
        cv2.copyTo(cv2.cvtColor(placed, cv2.COLOR_BGRA2BGR), mask=solid.view(np.uint8), dst=frame[rows, columns])
        labels[rows, columns][solid] = TREES


def _sampled(tile: np.ndarray, texel_x: np.ndarray, texel_y: np.ndarray) -> np.ndarray:
    return cv2.remap(tile, texel_x, texel_y, interpolation=cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
