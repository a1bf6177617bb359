"""For a camera that looks straight down: landing sites, buildings and a road. All of it is advice."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import cv2
import numpy as np

from underfoot.camera.lens import Lens
from underfoot.classes import TerrainClass, labels_named
from underfoot.config.sections import AerialConfig
from underfoot.model.result import Result
from underfoot.vehicle.state import Pose

from .road import Road, RoadTracker

SIDE = 128  # cells along the longer side of the grid that all this works on
MOST_SITES, MOST_BUILDINGS = 5, 50
LEAST_BUILDING = 12  # cells
LEAST_RADIUS = 0.05  # of the frame's longer side, where metres are not known
LEAST_RESPONSE = 0.05  # of phase correlation; below it, two frames have nothing in common


@dataclass(frozen=True, slots=True)
class Site:
    """In pixels of the frame; in metres from the point below the camera, if the scale is known."""

    x: float
    y: float
    radius: float
    radius_m: float | None = None
    ahead_m: float | None = None  # towards the top of the picture
    left_m: float | None = None


@dataclass(frozen=True, slots=True)
class Survey:
    sites: tuple[Site, ...] = ()  # the largest first
    buildings: tuple[np.ndarray, ...] = ()  # outlines, as x and y in pixels
    road: Road | None = None
    metres_per_pixel: float | None = None

    def row(self) -> dict[str, Any]:
        sites = [{key: round(v, 1) for key, v in asdict(site).items() if v is not None} for site in self.sites]
        road = self.road and {
            "line": self.road.line.round().astype(int).tolist(),
            "heading_deg": round(self.road.heading_deg, 1),
            "frames": self.road.frames,
        }
        outlines = [outline.round().astype(int).tolist() for outline in self.buildings]
        return {"landing_sites": sites or "none", "buildings": outlines, "road": road}


class Aerial:
    def __init__(
        self, settings: AerialConfig, lens: Lens | None, classes: Sequence[TerrainClass], stills: bool
    ) -> None:
        self._settings, self._focal = settings, lens and float(lens.matrix.diagonal()[:2].max())
        self._needed = 1 if stills else settings.frames
        self._stills = stills
        self._landable = np.array([entry.role == "landable" for entry in classes], np.float32)
        self._hazards = np.full(256, 255, np.uint8)
        self._hazards[np.flatnonzero(self._landable)] = 0
        self._buildings, self._roads = (
            np.isin(np.arange(256), labels_named(given, words, classes, f"aerial.{key}")).view(np.uint8)
            for key, given, words in (
                ("buildings", settings.buildings, ("building", "house", "roof")),
                ("roads", settings.roads, ("road", "street", "track")),
            )
        )
        self._tracker = RoadTracker()
        self._past: tuple[np.ndarray, np.ndarray] | None = (
            None  # the picture, and for how many frames each cell was clear
        )

    def __call__(self, result: Result, pixels: np.ndarray | None, usable: bool, pose: Pose) -> Survey:
        if not usable or pixels is None or self._stills:
            self._past, self._tracker = None, RoadTracker()
        if not usable or pixels is None:
            return Survey()
        height, width = pixels.shape[:2]
        zoom = max(1, max(height, width) / SIDE)
        size = max(round(width / zoom), 2), max(round(height / zoom), 2)
        labels = cv2.resize(result.labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        shift, ages = self._carried(pixels, size)
        ages = np.minimum(ages + 1, self._needed) * self._clear(result, size)
        self._past = self._picture, ages
        scale = self._settings.metres_per_pixel or (pose.altitude and self._focal and pose.altitude / self._focal)
        outlines = cv2.findContours(cv2.LUT(labels, self._buildings), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        largest = sorted(outlines, key=cv2.contourArea, reverse=True)[:MOST_BUILDINGS]
        return Survey(
            self._sites(ages >= self._needed, zoom, scale or None),
            tuple(
                (cv2.approxPolyDP(o, 1, True)[:, 0] + 0.5) * zoom
                for o in largest
                if cv2.contourArea(o) >= LEAST_BUILDING
            ),
            self._tracker(cv2.LUT(labels, self._roads), shift, zoom),
            scale or None,
        )

    def _clear(self, result: Result, size: tuple[int, int]) -> np.ndarray:
        """Cells with not one pixel of a hazard, and where the landable classes together are likely enough."""
        hazards, reach = cv2.LUT(result.labels, self._hazards), math.ceil(result.labels.shape[1] / size[0]) | 1
        hazards = cv2.resize(cv2.dilate(hazards, np.ones((reach, reach))), size, interpolation=cv2.INTER_NEAREST_EXACT)
        planes = result.memberships.transpose(2, 0, 1)
        likely = cv2.resize(np.tensordot(self._landable, planes, 1) / (planes.sum(0) + 1e-9), size)
        return (hazards == 0) & (likely >= self._settings.confidence)

    def _carried(self, pixels: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray | None, np.ndarray]:
        """How far the ground has moved in the picture, and the ages of its cells moved along with it."""
        self._picture = cv2.resize(pixels, size).reshape(size[1], size[0], -1)[..., 0].astype(np.float32)
        self._picture -= self._picture.mean()
        if self._past and self._past[0].shape == self._picture.shape:
            window = cv2.createHanningWindow(size, cv2.CV_32F)
            shift, response = cv2.phaseCorrelate(self._past[0] * window, self._picture * window)
            if response > LEAST_RESPONSE:
                move = np.array([[1, 0, shift[0]], [0, 1, shift[1]]])
                return np.array(shift), cv2.warpAffine(self._past[1], move, size, flags=cv2.INTER_NEAREST)
        return None, np.zeros(size[::-1], np.uint8)

    def _sites(self, clear: np.ndarray, zoom: float, scale: float | None) -> tuple[Site, ...]:
        rows, columns = clear.shape
        # Nothing is known beyond the frame, and a hazard may fill its cell to the corner.
        room = cv2.distanceTransform(np.pad(clear, 1).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
        room = (room - 0.71) * zoom
        least = self._settings.radius_m / scale if scale else LEAST_RADIUS * zoom * max(rows, columns)
        sites: list[Site] = []
        while len(sites) < MOST_SITES and room.flat[best := int(room.argmax())] >= least:
            row, column = divmod(best, columns)
            x, y, radius = (column + 0.5) * zoom, (row + 0.5) * zoom, float(room[row, column])
            metres = (radius, rows * zoom / 2 - y, columns * zoom / 2 - x)
            sites.append(Site(x, y, radius, *(length * scale if scale else None for length in metres)))
            apart = np.hypot(np.arange(columns, dtype="f4") - column, np.arange(rows, dtype="f4")[:, None] - row)
            room = np.minimum(room, apart * zoom - radius)
        return tuple(sites)
