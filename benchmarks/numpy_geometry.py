"""Heights and a rolling map as one would write them in NumPy and OpenCV, to race against.

It does less than underfoot: no labels, slopes, gaps or speeds, and the ground under a branch is taken to be flat.
"""

import math

import cv2
import numpy as np

from underfoot import GroundConfig, Mounting
from underfoot.camera.rays import Optics
from underfoot.vehicle.odometry import Place

VEHICLE_HEIGHT_M = 1.5


def extremes(points: np.ndarray, shape: tuple[int, ...], cell_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's lowest and highest point."""
    rows, columns = shape
    row = np.floor(points[:, 1] / cell_m + rows / 2)
    column = np.floor(points[:, 0] / cell_m)
    inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
    cells = (row * columns + column)[inside].astype(np.intp)
    heights = points[:, 2][inside].astype(np.float32)
    low = np.full(rows * columns, np.inf, np.float32)
    top = -low
    np.minimum.at(low, cells, heights)
    np.maximum.at(top, cells, heights)
    return low.reshape(shape), top.reshape(shape)


class Twin:
    def __init__(self, settings: GroundConfig, mounting: Mounting) -> None:
        assert mounting.frame_size and settings.pitch_deg is not None
        optics = Optics(mounting, pitch=settings.pitch_deg, roll=settings.roll_deg)
        rays = optics.rays(*mounting.frame_size[::-1])
        rays = (rays / rays[..., 2:] @ optics.to_ground(None).T).astype(np.float32)
        self._rays = {stride: rays[::stride, ::stride].copy() for stride in (1, 2)}
        self._camera = np.array([settings.ahead_m, settings.left_m, settings.height_m], np.float32)
        self._settings = settings
        self._shape = round(settings.width_m / settings.cell_m), round(settings.range_m / settings.cell_m)
        side = round(settings.map_m / settings.cell_m)
        self._map: np.ndarray = np.zeros((side, side, 2), np.float32)  # evidence, and for how long a cell stays free
        self._corner = np.zeros(2)

    def points(self, depth: np.ndarray, *, stride: int) -> np.ndarray:
        metres = depth[::stride, ::stride]
        points: np.ndarray = (self._rays[stride] * metres[..., None] + self._camera)[metres > 0]
        return points

    def steps(self, points: np.ndarray) -> np.ndarray:
        low, top = extremes(points[points[:, 2] < VEHICLE_HEIGHT_M], self._shape, self._settings.cell_m)
        steps: np.ndarray = top - cv2.erode(low, np.ones((3, 3), np.uint8)) > self._settings.step_m
        return steps

    def remembered(self, costs: np.ndarray, place: Place) -> np.ndarray:
        side = len(self._map)
        here = np.array([place.x, place.y]) / self._settings.cell_m
        corner = np.floor(here) - side // 2
        self._map = cv2.warpAffine(self._map, np.column_stack([np.eye(2), self._corner - corner]), (side, side))
        self._corner = corner
        cos, sin = math.cos(math.radians(place.heading_deg)), math.sin(math.radians(place.heading_deg))
        turn = np.array([[cos, -sin], [sin, cos]])
        to_map = np.column_stack([turn, here - corner - turn @ (0, len(costs) / 2)])
        seen = cv2.warpAffine(costs.view(np.uint8), to_map, (side, side), flags=cv2.INTER_NEAREST, borderValue=255)
        evidence, life = np.moveaxis(self._map, 2, 0)
        evidence[:] = np.clip(evidence + (seen == 100) - (seen < 100), 0, 5)
        life[:] = np.where(seen < 100, 1, life - 0.01)
        known = np.where(evidence >= 2, 100, np.where(life > 0, 0, 255)).astype(np.uint8)
        return cv2.warpAffine(known, to_map, costs.shape[::-1], flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
