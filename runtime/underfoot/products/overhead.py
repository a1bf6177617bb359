"""Where on the ground a picture from above lies. Places are ahead and to the left of the point below the camera."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import cv2
import numpy as np

from underfoot.camera.mounting import Mounting
from underfoot.camera.rays import Optics
from underfoot.kernels import overhead
from underfoot.vehicle.state import Tilt

SIDE = 128  # cells along the longer side of the picture, and squares along that of a chart
HALF_DIAGONAL = 0.71  # of a cell or a square


@dataclass(frozen=True, slots=True)
class Grid:
    """Cells over a frame of this many pixels."""

    width: int
    height: int

    @property
    def zoom(self) -> float:
        """Pixels to a cell."""
        return max(1.0, max(self.width, self.height) / SIDE)

    @property
    def size(self) -> tuple[int, int]:
        zoom = self.zoom
        return max(round(self.width / zoom), 2), max(round(self.height / zoom), 2)


@dataclass(frozen=True, slots=True, kw_only=True)
class Chart:
    """The cells' kinds again, on squares of the ground, with ahead at the top."""

    kinds: np.ndarray
    to_ground: np.ndarray  # 3x3, from a square's column and row to its middle
    side: float  # of a square
    slack: float  # how many squares from a marked one's middle its hazard may reach

    @property
    def from_ground(self) -> np.ndarray:
        return cv2.invertAffineTransform(self.to_ground[:2])


class View(Protocol):
    """One frame over the ground. Lengths are in metres, or in pixels if `metres_per_pixel` is None."""

    grid: Grid
    places: np.ndarray  # planes of ahead and left for each cell, with nan where it shows no ground
    metres_per_pixel: float | None  # straight below
    height: float | None  # above the ground, if the lens is known
    reach: float  # within this distance, ground that is out of the picture may be so by the tilt alone

    def chart(self, cells: np.ndarray) -> Chart: ...

    def in_picture(self, places: np.ndarray) -> np.ndarray:
        """Nx2 places as x and y, from 0 to 1 within the picture."""

    def pixels_per_length(self, ahead: float, left: float) -> float: ...


class FlatView:
    """The picture taken as a map."""

    height: float | None = None
    reach = 0.0

    def __init__(self, grid: Grid, metres_per_pixel: float | None) -> None:
        self.grid = grid
        self.metres_per_pixel = metres_per_pixel
        self._pixel = metres_per_pixel or 1.0
        self._extent = self._pixel * np.array([grid.width, grid.height])
        across, down = self._extent / grid.size
        left, ahead = (self._extent - (across, down)) / 2
        self._to_ground = np.array([[0, -down, ahead], [-across, 0, left], [0, 0, 1]])
        self._side = float(min(across, down))
        rows, columns = np.indices(grid.size[::-1])
        self.places = np.array([ahead - down * rows, left - across * columns], np.float32)

    def chart(self, cells: np.ndarray) -> Chart:
        return Chart(kinds=cells, to_ground=self._to_ground, side=self._side, slack=HALF_DIAGONAL)

    def in_picture(self, places: np.ndarray) -> np.ndarray:
        return 0.5 - places[:, ::-1] / self._extent

    def pixels_per_length(self, ahead: float, left: float) -> float:
        return 1 / self._pixel


flat_view = lru_cache(maxsize=4)(FlatView)


class DownwardCamera:
    """A calibrated camera along the vehicle's down axis, with the nose at the top of its upright picture."""

    def __init__(self, mounting: Mounting) -> None:
        assert mounting.lens
        width, height = mounting.crop[2:] if mounting.crop else mounting.lens.size
        self.grid = Grid(height, width) if mounting.rotation % 180 else Grid(width, height)
        self.focal_length = float(mounting.lens.matrix.diagonal()[:2].max())
        self.widest = min(math.tan(mounting.lens.reach), overhead.CHARTED)  # in heights
        self.optics = Optics(mounting, pitch=90, roll=0)
        columns, rows = self.grid.size
        rays = self.optics.rays(rows, columns)
        self.rays = np.ascontiguousarray((rays / np.linalg.norm(rays, axis=2, keepdims=True)).transpose(2, 0, 1))
        table = self.optics.table
        column, row = np.floor(table * (columns, rows)).transpose(2, 0, 1)
        self.cell_table = np.where(((table >= 0) & (table < 1)).all(axis=2), row * columns + column, -1).astype(
            np.int16
        )


class LensView:
    """The picture through a known lens, from a known height and tilt."""

    def __init__(self, camera: DownwardCamera, height: float, tilt: Tilt | None) -> None:
        self._camera = camera
        self._height = float(height)
        self._turn = camera.optics.to_ground(tilt).astype(np.float32)
        self.grid = camera.grid
        self.height: float | None = height
        self.metres_per_pixel: float | None = height / camera.focal_length
        self.reach = height * camera.widest
        self.places = overhead.places_on_ground(camera.rays, self._turn, self._height)

    def chart(self, cells: np.ndarray) -> Chart:
        behind, ahead, right, left = overhead.charted_bounds(self.places, self._height)
        side = max(ahead - behind, left - right, 1e-3 * self._height) / (max(cells.shape) - 1)
        kinds = np.empty((round((ahead - behind) / side) + 1, round((left - right) / side) + 1), np.uint8)
        to_ground = np.array([[0, -side, ahead], [-side, 0, left], [0, 0, 1]])
        to_rays = (self._turn.T * (1, 1, -self._height) @ to_ground).astype(np.float32)
        overhead.fill_chart(kinds, cells, to_rays, self._camera.cell_table, self._camera.optics.extent)
        overhead.mark_chart(kinds, cells, self.places, ahead + side / 2, left + side / 2, side)
        # Cells lie across squares, so a hazard reaches further than its square's corner.
        return Chart(kinds=kinds, to_ground=to_ground, side=side, slack=1.0)

    def in_picture(self, places: np.ndarray) -> np.ndarray:
        optics = self._camera.optics
        places = np.ascontiguousarray(places, float)
        return overhead.places_in_picture(places, self._turn, self._height, optics.table, optics.extent)

    def pixels_per_length(self, ahead: float, left: float) -> float:
        depth = float(self._turn[:, 2] @ (ahead, left, -self._height))
        return self._camera.focal_length / max(depth, self._height / 2)
