"""The shape of the ground in each cell, from depth or points, and where it is beyond the vehicle's limits."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from underfoot.camera.mounting import Mounting
from underfoot.camera.rays import tilted
from underfoot.config.sections import GroundConfig
from underfoot.frames import Measure
from underfoot.kernels.heights import beyond_limits, bridged, cell_heights, depth_points
from underfoot.vehicle.state import Tilt

from .footprints import Footprints

DEPTH_SAMPLES = 40_000  # at most, of a depth image's pixels
ABOVE_CAMERA_M = 0.5  # that the vehicle is taken to reach, unless its height is given
LEAST_HEIGHT_M = 1.0
BUMP_M = 0.6  # what is narrower than this stands on the ground, and is no part of it
SLOPE_OVER_M = 0.4  # to each side of a cell
STEREO_NOISE = 0.002  # in metres of height, for each square metre of distance
MOST_NOISE_M = 0.2
MOST_BLIND_M = 3.0  # around a lidar


@dataclass(frozen=True, kw_only=True)
class Relief:
    """An array for each cell of the grid."""

    ground: np.ndarray  # its height, which in a hole is that of the nearer ground
    top: np.ndarray  # the highest point that the vehicle would meet
    holes: np.ndarray  # nothing was measured there
    too_near: np.ndarray  # holes within the ring where a lidar's beams do not reach the ground
    standing: np.ndarray  # a step up or a steep slope
    falling: np.ndarray  # a drop

    def corners(self) -> np.ndarray:
        """The ground's height at each corner of a cell."""
        edged = cv2.copyMakeBorder(self.ground, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        return cv2.blur(edged, (2, 2))[1:, 1:]


class Surveyor:
    def __init__(self, settings: GroundConfig, mounting: Mounting, footprints: Footprints) -> None:
        self._settings = settings
        self._mounting = mounting
        self._footprints = footprints
        self._rise = math.tan(math.radians(settings.slope_deg))
        tall = settings.vehicle_height_m or max(footprints.camera[2] + ABOVE_CAMERA_M, LEAST_HEIGHT_M)
        self._vehicle = np.array([settings.front_m, settings.vehicle_width_m / 2, tall, self._rise], np.float32)
        x, y = np.meshgrid(*(edges[:-1] + settings.cell_m / 2 for edges in (footprints.xs, footprints.ys)))
        self.middles = np.dstack([x, y])
        self._distances = np.hypot(x, y).astype(np.float32)
        self._noise = np.minimum(STEREO_NOISE * self._distances**2, MOST_NOISE_M)
        self._no_noise = np.zeros_like(self._noise)
        self._bump = np.ones((2 * self._cells(BUMP_M / 2) + 1,) * 2, np.uint8)
        self._samples: dict[tuple[int, ...], tuple[np.ndarray, np.ndarray]] = {}  # by the depth image's shape

    def __call__(self, measure: Measure, tilt: Tilt | None) -> Relief:
        heights = self._heights(measure, tilt)
        low, top, ground = heights
        low[:] = bridged(low, self._cells(self._settings.gap_m))
        holes = low == np.inf
        # An opening takes away what is narrow, and leaves any even slope as it is.
        lowest = cv2.erode(low, self._bump)
        lowest[holes] = -np.inf
        base = cv2.dilate(lowest, self._bump)
        base[holes] = np.inf
        noise = self._no_noise if measure.depth is None else self._noise
        step = float(self._settings.step_m)
        cell_rise = self._rise * self._settings.cell_m
        standing, falling = beyond_limits(heights, base, noise, step, cell_rise, self._cells(SLOPE_OVER_M))
        too_near = np.zeros_like(holes)
        if measure.depth is None:
            on_ground = self._distances[np.abs(low) < step]
            too_near = holes & (self._distances < on_ground.min(initial=MOST_BLIND_M) + self._settings.cell_m)
        return Relief(ground=ground, top=top, holes=holes, too_near=too_near, standing=standing, falling=falling)

    def _heights(self, measure: Measure, tilt: Tilt | None) -> np.ndarray:
        placing = np.eye(3, 4)
        points = measure.points
        if measure.depth is not None:
            seen = depth_points(_read_only(measure.depth), *self._samples_of(measure.depth.shape))
            if points is None:
                placing[:, 3] = self._footprints.camera
            points = seen if points is None else np.vstack([points, seen + self._footprints.camera.astype(np.float32)])
        assert points is not None
        points = _read_only(points)
        placing = tilted(*tilt) @ placing if tilt else placing
        rows, columns = self._distances.shape
        return cell_heights(
            points, placing.astype(np.float32), rows, columns, float(self._settings.cell_m), self._vehicle
        )

    def _samples_of(self, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The flat indices of the pixels to read in such a depth image, and their rays on the vehicle's axes."""
        if shape not in self._samples:
            mounting = self._mounting
            assert mounting.frame_size
            indices = np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
            as_frame = cv2.resize(indices, mounting.frame_size, interpolation=cv2.INTER_NEAREST_EXACT)
            upright = mounting.upright(as_frame[..., None])[..., 0]
            stride = math.ceil(math.sqrt(upright.size / DEPTH_SAMPLES / 2))
            rays = self._footprints.optics.rays(*upright.shape)[::stride, ::stride]
            wanted = (mounting.body(upright.shape)[::stride, ::stride] == 0) & (rays[..., 2] > 0.05)
            wanted &= np.indices(wanted.shape).sum(axis=0) % 2 == 0  # as on a chessboard, which misses no pole
            rays = (rays[wanted] / rays[wanted][:, 2:]) @ self._footprints.optics.to_ground(None).T
            self._samples[shape] = upright[::stride, ::stride][wanted], np.ascontiguousarray(rays, np.float32)
        return self._samples[shape]

    def _cells(self, metres: float) -> int:
        return max(round(metres / self._settings.cell_m), 1)


def _read_only(array: np.ndarray) -> np.ndarray:
    """Numba compiles once for each kind of array, and a message's cannot be written to."""
    view = array.view()
    view.flags.writeable = False
    return view
