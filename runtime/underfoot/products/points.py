"""Each pixel's place on flat ground."""

import math

import cv2
import numpy as np

from underfoot.camera.mounting import Mounting
from underfoot.camera.rays import Optics
from underfoot.config.sections import GroundConfig

from .cost_grid import CostGrid


class GroundPoints:
    """For the same settings and mounting as made the grid. It keeps its last answer, which seldom changes."""

    def __init__(self, settings: GroundConfig, mounting: Mounting) -> None:
        assert settings.height_m is not None and settings.pitch_deg is not None
        self._optics = Optics(mounting, pitch=settings.pitch_deg, roll=settings.roll_deg)
        self._camera = np.array([settings.ahead_m, settings.left_m, settings.height_m], np.float32)
        self._rays: dict[tuple[int, ...], np.ndarray] = {}
        self._last_question: object = None
        self._last_points = np.empty(0)

    def __call__(self, grid: CostGrid, shape: tuple[int, ...]) -> np.ndarray:
        """The x, y and z of each pixel in a map of this shape; nan where that is not to be relied on."""
        if not grid.usable:
            return np.full((*shape, 3), np.nan, np.float32)
        question = (shape, grid.tilt)
        if question != self._last_question:
            self._last_points = self._traced(grid, shape)
            self._last_question = question
        return self._last_points

    def _traced(self, grid: CostGrid, shape: tuple[int, ...]) -> np.ndarray:
        if shape not in self._rays:
            self._rays[shape] = self._optics.rays(*shape)
        rays: np.ndarray = cv2.transform(self._rays[shape], self._optics.to_ground(grid.tilt))
        height = self._camera[2]
        with np.errstate(all="ignore"):
            distance = -height / rays[..., 2]  # rays are of unit length
            in_range = (distance > 0) & (distance <= math.hypot(grid.range_m, height))
            distance[~in_range] = np.nan
            rays *= distance[..., None]
        rays += self._camera
        return rays
