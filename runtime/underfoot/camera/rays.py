"""Between the upright picture and flat ground. The ground's x is ahead, its y to the left and its z up."""

from functools import cached_property

import cv2
import numpy as np

from .mounting import Mounting

TABLE = 257  # entries to a side
RAY_STEP = 8  # pixels between the rays that are solved for
_LEVEL = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])  # a level camera's axes, on the ground's
_QUARTER_TURN = [[0, -1], [1, 0]]


def tilted(pitch: float, roll: float) -> np.ndarray:
    """The rotation by these degrees, nose down and right side down."""
    angles = np.radians([pitch, roll])
    cos_pitch, cos_roll = np.cos(angles)
    sin_pitch, sin_roll = np.sin(angles)
    return np.array(
        [
            [cos_pitch, sin_pitch * sin_roll, sin_pitch * cos_roll],
            [0, cos_roll, -sin_roll],
            [-sin_pitch, cos_pitch * sin_roll, cos_pitch * cos_roll],
        ]
    )


def picture_axes(pitch: float, roll: float) -> np.ndarray:
    """The rotation from the upright picture's axes to the vehicle's. They run to the right, down and ahead."""
    axes: np.ndarray = tilted(pitch, roll) @ _LEVEL
    return axes


class Optics:
    """A calibrated camera, as it is cropped, turned and tilted on the vehicle."""

    def __init__(self, mounting: Mounting, *, pitch: float, roll: float) -> None:
        assert mounting.lens
        self._lens = mounting.lens
        left, top, width, height = mounting.crop or (0, 0, *self._lens.size)
        self._corner = np.array([left, top]) - 0.5
        self._size = np.array([width, height])
        # From the camera's own axes to those of its picture once turned.
        self._turn = np.eye(3)
        self._turn[:2, :2] = np.linalg.matrix_power(_QUARTER_TURN, mounting.rotation // 90)
        self._to_vehicle = picture_axes(pitch, roll) @ self._turn
        self.extent = float(np.tan(self._lens.reach / 2))  # of the table, to each side of the axis

    def to_ground(self, vehicle_tilt: tuple[float, float] | None) -> np.ndarray:
        """The rotation from the camera's axes to the ground's."""
        pitch, roll = vehicle_tilt or (0, 0)
        return tilted(pitch, roll) @ self._to_vehicle

    @cached_property
    def table(self) -> np.ndarray:
        """Each ray's place in the picture, from 0 to 1, over stereographic coordinates: those suit any lens."""
        steps = np.linspace(-self.extent, self.extent, TABLE)
        x, y = np.meshgrid(steps, steps)
        inside = np.hypot(x, y) <= self.extent
        table = np.full((TABLE, TABLE, 2), -1e6, np.float32)
        table[inside] = self._upright(np.dstack([2 * x, 2 * y, 1 - x * x - y * y])[inside])
        return table

    def places(self, rays: np.ndarray) -> np.ndarray:
        """Where Nx3 rays in the camera's own axes meet the upright picture, from 0 to under 1; nan outside it."""
        places = np.full((len(rays), 2), np.nan)
        in_reach = rays[:, 2] > np.cos(self._lens.reach) * np.linalg.norm(rays, axis=1)
        if in_reach.any():
            places[in_reach] = self._upright(rays[in_reach])
        places[~((places >= 0) & (places < 1)).all(axis=1)] = np.nan
        return places

    def rays(self, height: int, width: int) -> np.ndarray:
        """The ray of each pixel of an upright map of this size, in the camera's own axes."""
        across = (np.arange(0, width + RAY_STEP, RAY_STEP) + 0.5) / width - 0.5
        down = (np.arange(0, height + RAY_STEP, RAY_STEP) + 0.5) / height - 0.5
        places = np.dstack(np.meshgrid(across, down)) @ self._turn[:2, :2]
        coarse = self._lens.rays((places + 0.5) * self._size + self._corner).astype(np.float32)
        zoom = np.array([[RAY_STEP, 0, 0], [0, RAY_STEP, 0]], float)
        return cv2.warpAffine(coarse, zoom, (width, height), borderMode=cv2.BORDER_REPLICATE)

    def _upright(self, rays: np.ndarray) -> np.ndarray:
        places: np.ndarray = ((self._lens.pixels(rays) - self._corner) / self._size - 0.5) @ self._turn[:2, :2].T + 0.5
        return places
