"""The product `aerial`, for a camera that looks straight down: landing sites, buildings and a road. All is advice."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from underfoot.camera.lens import Lens
from underfoot.classes import TerrainClass, labels_named
from underfoot.config.sections import AerialConfig
from underfoot.errors import ConfigError
from underfoot.model.result import Result
from underfoot.vehicle.state import Pose

from .base import Observation, Rig
from .road import RoadTracker
from .survey import Site, Survey

SIDE = 128  # cells along the longer side of the grid that all this works on
MOST_SITES = 5
MOST_BUILDINGS = 50
LEAST_BUILDING = 12  # cells
LEAST_RADIUS = 0.05  # of the frame's longer side, where metres are not known
LEAST_RESPONSE = 0.05  # of phase correlation; below it, two frames have nothing in common
HALF_DIAGONAL = 0.71  # of a cell
BUILDING_WORDS = ("building", "house", "roof")
ROAD_WORDS = ("road", "street", "track")


def aerial_for(rig: Rig) -> "Aerial | None":
    enabled = rig.settings.aerial.enabled
    landable = any(entry.role == "landable" for entry in rig.classes)
    if enabled and not landable:
        raise ConfigError("expected a model with a landable class for [aerial]; give one that role in classes.csv")
    if enabled is False or not landable:
        return None
    return Aerial(rig.settings.aerial, rig.mounting.lens, rig.classes, stills=rig.stills)


@dataclass(frozen=True)
class _LastFrame:
    picture: np.ndarray
    ages: np.ndarray  # for how many frames each cell has been clear


class Aerial:
    def __init__(
        self, settings: AerialConfig, lens: Lens | None, classes: Sequence[TerrainClass], *, stills: bool
    ) -> None:
        self._settings = settings
        self._focal_length = float(lens.matrix.diagonal()[:2].max()) if lens else None
        self._stills = stills
        self._frames_needed = 1 if stills else settings.frames
        self._landable = np.array([entry.role == "landable" for entry in classes], np.float32)
        self._hazards = np.full(256, 255, np.uint8)
        self._hazards[np.flatnonzero(self._landable)] = 0
        self._buildings = _table_of(labels_named(settings.buildings, BUILDING_WORDS, classes, "aerial.buildings"))
        self._roads = _table_of(labels_named(settings.roads, ROAD_WORDS, classes, "aerial.roads"))
        self._tracker = RoadTracker()
        self._last: _LastFrame | None = None

    def __call__(self, seen: Observation) -> Survey:
        pixels = seen.pixels if seen.usable else None
        if pixels is None or self._stills:
            self._last = None
            self._tracker.forget()
        if pixels is None:
            return Survey()
        height, width = pixels.shape[:2]
        zoom = max(1, max(height, width) / SIDE)  # pixels to a cell
        size = (max(round(width / zoom), 2), max(round(height / zoom), 2))
        labels = cv2.resize(seen.result.labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        picture = _small_picture(pixels, size)
        shift, ages = self._carried_over(picture)
        ages = np.where(self._clear(seen.result, size), np.minimum(ages + 1, self._frames_needed), 0)
        self._last = _LastFrame(picture, ages)
        scale = self._metres_per_pixel(seen.pose)
        return Survey(
            sites=self._sites(ages >= self._frames_needed, zoom, scale),
            buildings=_outlines(cv2.LUT(labels, self._buildings), zoom),
            road=self._tracker(cv2.LUT(labels, self._roads), shift, zoom),
            metres_per_pixel=scale,
        )

    def _metres_per_pixel(self, pose: Pose) -> float | None:
        if self._settings.metres_per_pixel:
            return self._settings.metres_per_pixel
        if pose.altitude and self._focal_length:
            return pose.altitude / self._focal_length
        return None

    def _clear(self, result: Result, size: tuple[int, int]) -> np.ndarray:
        """Cells with not one pixel of a hazard, and where the landable classes together are likely enough."""
        reach = math.ceil(result.labels.shape[1] / size[0]) | 1
        hazards = cv2.dilate(cv2.LUT(result.labels, self._hazards), np.ones((reach, reach)))
        hazards = cv2.resize(hazards, size, interpolation=cv2.INTER_NEAREST_EXACT)
        planes = result.memberships.transpose(2, 0, 1)
        likely = cv2.resize(np.tensordot(self._landable, planes, 1) / (planes.sum(0) + 1e-9), size)
        return (hazards == 0) & (likely >= self._settings.confidence)

    def _carried_over(self, picture: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
        """How far the ground has moved in the picture, and the ages of its cells moved along with it."""
        if self._last and self._last.picture.shape == picture.shape:
            size = picture.shape[::-1]
            window = cv2.createHanningWindow(size, cv2.CV_32F)
            shift, response = cv2.phaseCorrelate(self._last.picture * window, picture * window)
            if response > LEAST_RESPONSE:
                move = np.array([[1, 0, shift[0]], [0, 1, shift[1]]])
                return np.array(shift), cv2.warpAffine(self._last.ages, move, size, flags=cv2.INTER_NEAREST)
        return None, np.zeros(picture.shape, np.uint8)

    def _sites(self, clear: np.ndarray, zoom: float, scale: float | None) -> tuple[Site, ...]:
        rows, columns = clear.shape
        # Nothing is known beyond the frame, and a hazard may fill its cell to the corner.
        room = cv2.distanceTransform(np.pad(clear, 1).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
        room = (room - HALF_DIAGONAL) * zoom
        least = self._settings.radius_m / scale if scale else LEAST_RADIUS * zoom * max(rows, columns)
        sites: list[Site] = []
        while len(sites) < MOST_SITES and room.max() >= least:
            row, column = divmod(int(room.argmax()), columns)
            site = Site(x=(column + 0.5) * zoom, y=(row + 0.5) * zoom, radius=float(room[row, column]))
            if scale:
                ahead = rows * zoom / 2 - site.y
                left = columns * zoom / 2 - site.x
                site = replace(site, radius_m=site.radius * scale, ahead_m=ahead * scale, left_m=left * scale)
            sites.append(site)
            apart = np.hypot(np.arange(columns, dtype="f4") - column, np.arange(rows, dtype="f4")[:, None] - row)
            room = np.minimum(room, apart * zoom - site.radius)
        return tuple(sites)


def _table_of(labels: list[int]) -> np.ndarray:
    """A look-up table that gives 1 for these labels."""
    return np.isin(np.arange(256), labels).view(np.uint8)


def _small_picture(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    picture = np.atleast_3d(cv2.resize(pixels, size))[..., 0].astype(np.float32)
    return picture - picture.mean()


def _outlines(buildings: np.ndarray, zoom: float) -> tuple[np.ndarray, ...]:
    contours, _ = cv2.findContours(buildings, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = sorted(contours, key=cv2.contourArea, reverse=True)[:MOST_BUILDINGS]
    kept = [contour for contour in largest if cv2.contourArea(contour) >= LEAST_BUILDING]
    return tuple((cv2.approxPolyDP(contour, 1, closed=True)[:, 0] + 0.5) * zoom for contour in kept)
