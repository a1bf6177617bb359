"""What each cell of a coarse grid over the picture means to an aircraft that would land there."""

import re
from collections.abc import Sequence

import cv2
import numpy as np

from underfoot.classes import TerrainClass
from underfoot.kernels.sites import CLEAR, PERSON, TERRAIN, UNSURE, VEHICLE, weighed, worsen, worst_in_cells
from underfoot.model.result import Result

WORDS = {PERSON: {"person", "people", "pedestrian", "human"}, VEHICLE: {"vehicle", "car", "bicycle"}}
# Smoothing holds a share back by 0.13 at most, so whatever a frame by itself gives over half reaches this at once.
SUSPECTED = 0.35
ROUNDING = 1e-6


class Hazards:
    def __init__(self, classes: Sequence[TerrainClass], *, confidence: float, smoothed: bool) -> None:
        self._kinds = np.full(256, UNSURE, np.uint8)
        self._kinds[: len(classes)] = [_kind_of(entry) for entry in classes]
        kinds = self._kinds[: len(classes)]
        # Weighed so, memberships add up to more than zero where the landable ones lack the share that is asked for.
        self._weights = (confidence - (kinds == CLEAR)).astype(np.float32)
        self._moving = np.flatnonzero(kinds >= VEHICLE).tolist() if smoothed else []

    def __call__(self, result: Result, size: tuple[int, int]) -> np.ndarray:
        """The worst kind in each cell. One is clear if all its pixels are landable, and likely enough to be."""
        columns, rows = size
        cells = worst_in_cells(np.ascontiguousarray(result.labels), self._kinds, rows, columns)
        planes = np.ascontiguousarray(result.memberships.transpose(2, 0, 1), np.float32)
        worsen(cells, cv2.resize(weighed(planes, self._weights), size), ROUNDING, UNSURE)
        for label in self._moving:
            if planes[label].max() >= SUSPECTED:
                worsen(cells, cv2.resize(planes[label], size), SUSPECTED, int(self._kinds[label]))
        return cells


def _kind_of(entry: TerrainClass) -> int:
    if entry.role == "landable":
        return CLEAR
    words = {word.removesuffix("s") for word in re.findall("[a-z]+", entry.name.casefold())}
    return next((kind for kind, names in WORDS.items() if words & names), TERRAIN)
