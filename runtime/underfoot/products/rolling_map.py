"""A map that moves with the vehicle, and remembers what has left the picture."""

import math

import cv2
import numpy as np

from underfoot.config.sections import GroundConfig
from underfoot.kernels.remembering import recall, remember
from underfoot.vehicle.odometry import Place

from .memory import CELL, Memory

MOST_SIDE = 1000  # cells
BEHIND_M = 3.0  # of what is recalled


class RollingMap:
    def __init__(self, settings: GroundConfig) -> None:
        self.memory: Memory | None = None
        self.behind = math.ceil(BEHIND_M / settings.cell_m)  # in cells
        self._settings = settings
        self._side = min(2 * math.ceil(settings.map_m / settings.cell_m / 2), MOST_SIDE)

    def __call__(self, costs: np.ndarray, speeds: np.ndarray, place: Place) -> tuple[np.ndarray, np.ndarray]:
        """Adds the grid that was seen there. Gives all that is now known of it, and of `behind` columns before it."""
        memory = self._moved_to(place)
        rows, columns = costs.shape
        to_map = self._to_map(memory, rows, first_column=0)
        remember(memory.cells, costs, speeds, cv2.invertAffineTransform(to_map), to_map, memory.wear + 1)
        self.memory = memory
        to_map = self._to_map(memory, rows, first_column=-self.behind)
        return recall(memory.cells, rows, self.behind + columns, cv2.invertAffineTransform(to_map), to_map, memory.wear)

    def _moved_to(self, place: Place) -> Memory:
        cell_m = self._settings.cell_m
        side = self._side
        corner = math.floor(place.x / cell_m) - side // 2, math.floor(place.y / cell_m) - side // 2
        cells = np.zeros((side, side, len(CELL)), np.float32)
        wear = 0.0
        last = self.memory
        if last and (last.place.epoch, last.cell_m, len(last.cells)) == (place.epoch, cell_m, side):
            driven_m = math.hypot(place.x - last.place.x, place.y - last.place.y)
            wear = last.wear + abs(place.at - last.place.at) / self._settings.free_s + driven_m / self._settings.free_m
            (old_x, new_x), (old_y, new_y) = (_overlap(corner[axis] - last.corner[axis], side) for axis in range(2))
            cells[new_y, new_x] = last.cells[old_y, old_x]
        return Memory(cells=cells, cell_m=cell_m, corner=corner, wear=wear, place=place)

    def _to_map(self, memory: Memory, rows: int, *, first_column: int) -> np.ndarray:
        """From a place on the vehicle's grid to that on the map, both in cells."""
        place = memory.place
        cos, sin = math.cos(math.radians(place.heading_deg)), math.sin(math.radians(place.heading_deg))
        x = place.x / memory.cell_m - memory.corner[0] + cos * first_column + sin * rows / 2
        y = place.y / memory.cell_m - memory.corner[1] + sin * first_column - cos * rows / 2
        return np.array([[cos, -sin, x], [sin, cos, y]])


def _overlap(shift: int, side: int) -> tuple[slice, slice]:
    """What stays on a map that moves by this many cells: where it was, and where it comes to lie."""
    shift = min(max(shift, -side), side)
    return slice(max(shift, 0), side + min(shift, 0)), slice(max(-shift, 0), side - max(shift, 0))
