"""A calibrated lens: where a ray falls in the picture, and which ray a pixel sees."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

REFINEMENTS = 8
TOLERANCE_PIXELS = 0.5
BEYOND_CORNER = 1.15  # how far out the calibration is followed, as a multiple of the farthest corner's radius


@dataclass(frozen=True, eq=False)
class Lens:
    """A camera matrix and distortion in OpenCV's form. Rays have x to the right, y down and z ahead."""

    size: tuple[int, int]
    matrix: np.ndarray
    distortion: np.ndarray
    fisheye: bool = False

    def pixels(self, rays: np.ndarray) -> np.ndarray:
        """Where rays fall in the picture. It holds for those within `reach` of the axis."""
        project: Any = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        points = np.ascontiguousarray(rays, float).reshape(-1, 1, 3)
        no_turn = np.zeros(3)
        no_shift = np.zeros(3)
        pixels, _ = project(points, no_turn, no_shift, self.matrix, self.distortion)
        return pixels.reshape(*rays.shape[:-1], 2)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """The rays that pixels see, of unit length; nan where the calibration has none."""
        angles, radii = self._profile
        wanted = self._normalised(pixels)
        aim = wanted
        for _ in range(REFINEMENTS):  # exact at once but for tangential distortion
            radius = np.linalg.norm(aim, axis=-1, keepdims=True) + 1e-12
            angle = np.interp(radius, radii, angles)
            rays = np.concatenate([aim / radius * np.sin(angle), np.cos(angle)], axis=-1)
            error = wanted - self._normalised(self.pixels(rays))
            aim = aim + error
        error_pixels = np.abs(error).max(axis=-1, keepdims=True) * self.matrix[0, 0]
        return np.where(error_pixels < TOLERANCE_PIXELS, rays, np.nan)

    @property
    def reach(self) -> float:
        """The angle from the axis up to which the calibration holds; further out, its polynomial folds back."""
        angles, _ = self._profile
        return float(angles[-1])

    @cached_property
    def _profile(self) -> tuple[np.ndarray, np.ndarray]:
        """Angles from the axis, and the normalised radius at which each falls, for as long as that keeps rising."""
        angles = np.radians(np.linspace(0, 89, 900))
        radii = (self._sideways(angles) - self._sideways(-angles)) / 2
        corners = self._normalised(np.array([(0, 0), self.size]))
        corner_radius = np.linalg.norm(np.abs(corners).max(axis=0))
        rising = np.diff(radii, prepend=-np.inf) > 0
        holding = np.logical_and.accumulate(rising & (radii < BEYOND_CORNER * corner_radius))
        count = max(2, np.count_nonzero(holding))
        return angles[:count], radii[:count]

    def _sideways(self, angles: np.ndarray) -> np.ndarray:
        """The normalised x at which level rays fall, at these angles to the right of the axis."""
        rays = np.column_stack([np.sin(angles), np.zeros_like(angles), np.cos(angles)])
        return self._normalised(self.pixels(rays))[:, 0]

    def _normalised(self, pixels: np.ndarray) -> np.ndarray:
        """Pixels' offsets from the principal point, in focal lengths."""
        return (pixels - self.matrix[:2, 2]) / self.matrix.diagonal()[:2]
