"""The product `aerial`, for a camera that looks down: landing sites, buildings and a road. All is advice."""

from collections.abc import Sequence

import cv2
import numpy as np
from msgspec.structs import replace

from underfoot.camera.mounting import Mounting
from underfoot.classes import TerrainClass, labels_named
from underfoot.config.sections import AerialConfig
from underfoot.errors import ConfigError
from underfoot.model.result import Result
from underfoot.vehicle.state import Pose

from .base import Observation, Rig
from .footing import Footing, needs_pose
from .ground_motion import Glimpse, motion_between
from .hazards import Hazards
from .overhead import DownwardCamera, Grid, LensView, View, flat_view
from .road import RoadTracker
from .sites import Sites, rehearse
from .survey import Survey

MOST_BUILDINGS = 50
LEAST_BUILDING = 12  # cells
BUILDING_WORDS = ("building", "house", "roof")
ROAD_WORDS = ("road", "street", "track")


def aerial_for(rig: Rig) -> "Aerial | None":
    enabled = rig.settings.aerial.enabled
    landable = any(entry.role == "landable" for entry in rig.classes)
    if enabled and not landable:
        raise ConfigError("expected a model with a landable class for [aerial]; give one that role in classes.csv")
    if enabled is False or not landable:
        return None
    settings = replace(rig.settings.aerial, needs_pose=needs_pose(rig.settings, rig.mounting.lens))
    return Aerial(settings, rig.mounting, rig.classes, stills=rig.stills)


class Aerial:
    def __init__(
        self, settings: AerialConfig, mounting: Mounting | None, classes: Sequence[TerrainClass], *, stills: bool
    ) -> None:
        self._settings = settings
        self._stills = stills
        self._camera = DownwardCamera(mounting) if mounting and mounting.lens else None
        self._footing = Footing(settings, calibrated=self._camera is not None, stills=stills)
        self._hazards = Hazards(classes, confidence=settings.confidence, smoothed=not stills)
        self._sites = Sites(settings, stills=stills)
        self._buildings = _table_of(labels_named(settings.buildings, BUILDING_WORDS, classes, "aerial.buildings"))
        self._roads = _table_of(labels_named(settings.roads, ROAD_WORDS, classes, "aerial.roads"))
        self._tracker = RoadTracker()
        self._last: Glimpse | None = None
        # The kernels are compiled now, and not as the first site comes into view.
        view: View = LensView(self._camera, 1, None) if self._camera else flat_view(Grid(16, 16), None)
        blank = np.zeros((2, 2), np.uint8)
        rehearse(self._hazards(Result(blank, blank, np.zeros((2, 2, len(classes)))), view.grid.size), view)

    def __call__(self, seen: Observation) -> Survey:
        lack = self._footing.lack(seen.pose)
        pixels = seen.pixels if seen.usable else None
        if pixels is None or self._stills:
            self._last = None
            self._tracker.forget()
        if pixels is None or lack:
            self._sites.forget()
        if pixels is None:
            return Survey()  # the status gives the reason
        view = self._view(Grid(pixels.shape[1], pixels.shape[0]), seen.pose)
        size, zoom = view.grid.size, view.grid.zoom
        motion, shift = self._moved(pixels, view, seen.pose)
        sites, reason = ((), lack) if lack else self._sites(self._hazards(seen.result, size), view, motion)
        labels = cv2.resize(seen.result.labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return Survey(
            sites=sites,
            buildings=_outlines(cv2.LUT(labels, self._buildings), zoom),
            road=self._tracker(cv2.LUT(labels, self._roads), shift, zoom),
            metres_per_pixel=view.metres_per_pixel,
            reason=reason,
        )

    def _view(self, grid: Grid, pose: Pose) -> View:
        scale = self._settings.metres_per_pixel
        if self._camera and self._camera.grid == grid:
            height = scale * self._camera.focal_length if scale else pose.altitude
            if height:
                return LensView(self._camera, height, None if self._settings.gimbal else pose.tilt)
        return flat_view(grid, scale)

    def _moved(self, pixels: np.ndarray, view: View, pose: Pose) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The ground's motion since the last frame, and how many cells that has shifted the picture's middle."""
        if self._stills:
            return None, None
        before, self._last = self._last, Glimpse(pixels, view, pose.place)
        motion = motion_between(before, self._last) if before else None
        if before is None or motion is None:
            return None, None
        columns, rows = view.grid.size
        middle = motion[:2] @ (*before.view.places[:, rows // 2, columns // 2], 1)
        return motion, view.in_picture(middle[None])[0] * (columns, rows) - (columns // 2 + 0.5, rows // 2 + 0.5)


def _table_of(labels: list[int]) -> np.ndarray:
    """A look-up table that gives 1 for these labels."""
    return np.isin(np.arange(256), labels).view(np.uint8)


def _outlines(buildings: np.ndarray, zoom: float) -> tuple[np.ndarray, ...]:
    contours, _ = cv2.findContours(buildings, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = sorted(contours, key=cv2.contourArea, reverse=True)[:MOST_BUILDINGS]
    kept = [contour for contour in largest if cv2.contourArea(contour) >= LEAST_BUILDING]
    return tuple((cv2.approxPolyDP(contour, 1, closed=True)[:, 0] + 0.5) * zoom for contour in kept)
