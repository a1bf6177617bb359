"""Between the upright picture and flat ground. The ground's x is ahead, its y to the left and its z up."""

import cv2
import numpy as np

from .lens import Lens
from .mounting import Mounting

TABLE = 257
RAY_STEP = 8  # pixels between the rays that are solved for
_LEVEL = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])  # a level camera's axes, on the ground's


def tilted(pitch: float, roll: float) -> np.ndarray:
    """Degrees, nose down and right side down."""
    (cos_p, cos_r), (sin_p, sin_r) = np.cos(np.radians([pitch, roll])), np.sin(np.radians([pitch, roll]))
    return np.array([[cos_p, sin_p * sin_r, sin_p * cos_r], [0, cos_r, -sin_r], [-sin_p, cos_p * sin_r, cos_p * cos_r]])


class Optics:
    def __init__(self, lens: Lens, mounting: Mounting, pitch: float, roll: float) -> None:
        self._lens = lens
        left, top, width, height = mounting.crop or (0, 0, *lens.size)
        self._corner, self._size = np.array([left, top]) - 0.5, np.array([width, height])
        # From the camera's own axes to those of its picture once turned.
        self._turn = np.eye(3)
        self._turn[:2, :2] = np.linalg.matrix_power([[0, -1], [1, 0]], mounting.rotation // 90)
        self.to_ground = tilted(pitch, roll) @ _LEVEL @ self._turn

        # Over stereographic coordinates, which stay smooth for any lens, the place that each ray has in the picture.
        self.extent = float(np.tan(lens.reach / 2))
        x, y = np.meshgrid(*[np.linspace(-self.extent, self.extent, TABLE)] * 2)
        inside = np.hypot(x, y) <= self.extent
        pixels = lens.pixels(np.dstack([2 * x, 2 * y, 1 - x * x - y * y])[inside])
        self.table = np.full((TABLE, TABLE, 2), -1e6, np.float32)
        self.table[inside] = ((pixels - self._corner) / self._size - 0.5) @ self._turn[:2, :2].T + 0.5

    def rays(self, height: int, width: int) -> np.ndarray:
        """For each pixel of an upright map of this size, in the camera's own axes."""
        x, y = (np.arange(0, side + RAY_STEP, RAY_STEP) for side in (width, height))
        places = np.dstack(np.meshgrid((x + 0.5) / width - 0.5, (y + 0.5) / height - 0.5)) @ self._turn[:2, :2]
        coarse = self._lens.rays((places + 0.5) * self._size + self._corner).astype(np.float32)
        zoom = np.array([[RAY_STEP, 0, 0], [0, RAY_STEP, 0]], float)
        return cv2.warpAffine(coarse, zoom, (width, height), borderMode=cv2.BORDER_REPLICATE)
