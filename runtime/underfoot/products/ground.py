"""A cost grid on flat ground, with the free distance ahead and the trail's course."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from underfoot.camera.mounting import Mounting
from underfoot.camera.rays import Optics, tilted
from underfoot.classes import UNKNOWN, TerrainClass, label_of, labels_named
from underfoot.config.sections import GroundConfig
from underfoot.errors import UnderfootError
from underfoot.kernels.ground import follow_strip, footprints, worst_in_cells
from underfoot.vehicle.state import Pose

from .way_ahead import LETHAL, NOT_KNOWN, way_ahead

TRAIL_WORDS = ("trail", "road", "path", "track")
HEADING_M = 4.0  # of the centre line's near end, that the heading is fitted to
MAX_CELLS = 250_000
_BODY_RANKS = np.repeat(np.arange(256, dtype=np.uint8), 2).reshape(256, 2)
Tilt = tuple[float, float] | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Grid:
    """Cell [i, j] starts at `origin` + (j, i) * `cell_m`, where x is ahead and y is to the left."""

    costs: np.ndarray  # int8: 0 to 99 is free, 100 is lethal and -1 is not known
    speeds: np.ndarray  # float32 limits in m/s; zero wherever a cell is not free
    cell_m: float
    origin: tuple[float, float]
    range_m: float  # from the camera; all that is further is not known
    tilt: Tilt  # the vehicle's, if it gave one for this frame
    seen_from_m: float  # where the camera first sees the vehicle's whole width
    free_m: float  # the way straight ahead is free up to this x; 0 if it is not free as far as `seen_from_m`
    speed_limit: float  # the least on that stretch
    blocked: str  # why that is zero, if it is
    centre_line: np.ndarray  # x and y along the trail
    heading_deg: float | None  # of its near end, to the left
    usable: bool
    ground: "Ground" = field(repr=False)

    def stopped(self, reason: str) -> "Grid":
        """The same ground, with no leave to drive on any of it."""
        return replace(self, speeds=np.zeros_like(self.speeds), free_m=0.0, speed_limit=0.0, blocked=reason)

    def points(self, height: int, width: int) -> np.ndarray:
        """The x, y and z on the ground of each pixel in a map of this size; nan where that is not to be relied on."""
        return (
            self.ground.points(height, width, self.tilt) if self.usable else np.full((height, width, 3), np.nan, "f4")
        )

    def row(self) -> dict[str, Any]:
        row = {name: getattr(self, name) for name in ("free_m", "seen_from_m", "range_m", "speed_limit", "heading_deg")}
        row = {name: value if value is None else round(value, 2) for name, value in row.items()}
        return row | {"centre_line": self.centre_line[::4].astype(float).round(2).tolist()}


class Ground:
    def __init__(self, settings: GroundConfig, mounting: Mounting, classes: Sequence[TerrainClass]) -> None:
        if mounting.lens is None or settings.height_m is None or settings.pitch_deg is None:
            raise UnderfootError(
                "a cost grid needs mounting.calibration, ground.height_m and ground.pitch_deg; none is ever guessed"
            )
        self._settings, self._height, cell = settings, float(settings.height_m), settings.cell_m
        self._mounting = mounting
        self._optics = Optics(mounting.lens, mounting, settings.pitch_deg, settings.roll_deg)
        along, half = math.ceil(settings.range_m / cell - 1e-6), math.ceil(settings.width_m / cell / 2 - 1e-6)
        if 2 * along * half > MAX_CELLS:
            raise UnderfootError(
                f"expected at most {MAX_CELLS:,} cells, found {2 * along * half:,}; raise ground.cell_m"
            )
        self._xs, self._ys = cell * np.arange(along + 1.0), cell * np.arange(-half, half + 1.0)
        self._corridor = (self._ys[1:] > 1e-6 - settings.vehicle_width_m / 2) & (
            self._ys[:-1] < settings.vehicle_width_m / 2 - 1e-6
        )
        costs, speeds = _class_limits(settings, classes)
        self.free = speeds[: len(classes)] > 0  # by class
        # What is not known is worse than any free ground, and less certain than an obstacle.
        badness, cost_ranks = np.unique(np.where(costs == NOT_KNOWN, LETHAL - 0.5, costs), return_inverse=True)
        slowness, speed_ranks = np.unique(-speeds, return_inverse=True)
        self._costs, self._speeds = np.where(badness % 1, NOT_KNOWN, badness).astype(np.int8), np.abs(slowness)
        self._ranks = np.ascontiguousarray(np.c_[cost_ranks, speed_ranks], np.uint8)
        drivable = [label for label, entry in enumerate(classes) if entry.role == "drivable"]
        self._strip = np.zeros(256, np.uint8)
        self._strip[labels_named(settings.trail, TRAIL_WORDS, classes, "ground.trail") or drivable] = 1
        self._strip[UNKNOWN] = 2
        self._tilt: Tilt = None
        self._boxes, self._whole = self._footprints(None)
        self._clear: dict[tuple[int, ...], np.ndarray] = {}
        self._rays: dict[tuple[int, int], np.ndarray] = {}
        self._points: tuple[object, np.ndarray] | None = None
        if not self._whole.any():
            raise UnderfootError(
                f"the camera sees no ground within {self._reach(None):.1f} m; check ground.height_m, and that "
                "ground.pitch_deg is positive for a camera that looks down"
            )

    def __call__(self, labels: np.ndarray, usable: bool, pose: Pose) -> Grid:
        if pose.tilt != self._tilt:
            self._tilt = pose.tilt
            self._boxes, self._whole = self._footprints(pose.tilt)
            self._clear = {}
        ranks, central = self._worst(labels if usable else None, self._boxes, self._ranks)
        costs, speeds, corridor = self._costs[ranks[0]], self._speeds[ranks[1]], self._corridor
        way = way_ahead(
            costs[corridor],
            speeds[corridor],
            clear=self._clear_of_body(labels.shape),
            whole=self._whole[corridor],
            cell_m=self._settings.cell_m,
        )
        # A part of a cell can show that it is lethal, but not that it is free.
        costs[~self._whole & (costs != LETHAL)] = NOT_KNOWN
        speeds[~self._whole] = 0
        central[~self._whole] = UNKNOWN
        line, heading = self._trail(central)
        return Grid(
            costs=costs,
            speeds=speeds,
            cell_m=self._settings.cell_m,
            origin=(0.0, float(self._ys[0])),
            range_m=min(self._reach(pose.tilt), self._settings.range_m),
            tilt=pose.tilt,
            seen_from_m=way.seen_from_m,
            free_m=way.free_m,
            speed_limit=way.speed_limit,
            blocked=way.blocked,
            centre_line=line,
            heading_deg=heading,
            usable=usable,
            ground=self,
        )

    @staticmethod
    def _worst(labels: np.ndarray | None, boxes: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's two highest ranks, and the label at its middle. What no pixel shows is unknown."""
        found, central = np.empty((2, *boxes.shape[:2]), np.uint8), np.full(boxes.shape[:2], UNKNOWN, np.uint8)
        found[:] = ranks[UNKNOWN, :, None, None]
        if labels is not None:
            worst_in_cells(labels, boxes, ranks, found, central)
        return found, central

    def _clear_of_body(self, shape: tuple[int, ...]) -> np.ndarray:
        """The corridor's cells that the camera should see. Only the mounting decides this, never the labels."""
        if shape not in self._clear:
            boxes = self._boxes[self._corridor]
            self._clear[shape] = boxes[..., 0] >= 0
            if self._mounting.has_mask:
                self._clear[shape] = self._worst(self._mounting.body(shape), boxes, _BODY_RANKS)[0][0] == 0
        return self._clear[shape]

    def points(self, height: int, width: int, tilt: Tilt) -> np.ndarray:
        if not (made := self._points) or made[0] != (height, width, tilt):
            if (height, width) not in self._rays:
                self._rays[height, width] = self._optics.rays(height, width)
            rays: np.ndarray = cv2.transform(self._rays[height, width], self._to_ground(tilt))
            reach = min(self._reach(tilt), self._settings.range_m)
            with np.errstate(all="ignore"):
                scale = np.float32(-self._height) / rays[..., 2]  # rays are of unit length, so this is their distance
                scale[~((scale > 0) & (scale <= math.hypot(reach, self._height)))] = np.nan
                rays *= scale[..., None]
            rays += np.array([self._settings.ahead_m, self._settings.left_m, self._height], np.float32)
            rays.flags.writeable = False  # every output shares it
            self._points = made = (height, width, tilt), rays
        return made[1]

    def _to_ground(self, tilt: Tilt) -> np.ndarray:
        return tilted(*(tilt or (0, 0))) @ self._optics.to_ground

    def _tolerance(self, tilt: Tilt) -> float:
        return self._settings.tilt_tolerance_deg if tilt is None else self._settings.live_tolerance_deg

    def _reach(self, tilt: Tilt) -> float:
        """The range r at which the tolerance moves ground by the shift s allowed: tan t = h s / (h^2 + r (r + s))."""
        slope, shift = math.tan(math.radians(self._tolerance(tilt))), self._settings.max_shift_m
        product = self._height * shift / max(slope, 1e-12) - self._height**2
        return math.sqrt(max(product, 0) + shift**2 / 4) - shift / 2

    def _footprints(self, tilt: Tilt) -> tuple[np.ndarray, np.ndarray]:
        either, to_ground = sorted({-self._tolerance(tilt), self._tolerance(tilt)}), self._to_ground(tilt)
        turns = np.array([(tilted(pitch, roll) @ to_ground).T for pitch in either for roll in either])
        xs, ys = self._xs - self._settings.ahead_m, self._ys - self._settings.left_m
        return footprints(xs, ys, self._height, self._reach(tilt), turns, self._optics.table, self._optics.extent)

    def _trail(self, central: np.ndarray) -> tuple[np.ndarray, float | None]:
        middles = follow_strip(self._strip[central], (len(central) - 1) / 2)
        line = (middles + 0.5) * self._settings.cell_m + np.array([0, self._ys[0]], np.float32)
        near = line[line[:, 0] <= line[:1, 0] + HEADING_M] if len(line) else line
        if len(near) < 5:
            return line, None
        x, y = (near - near.mean(0)).T
        return line, math.degrees(math.atan2(x @ y, x @ x))


def _class_limits(settings: GroundConfig, classes: Sequence[TerrainClass]) -> tuple[np.ndarray, np.ndarray]:
    """The cost and the speed limit for each label."""
    costs, speeds = np.full(256, NOT_KNOWN), np.full(256, settings.speed, np.float32)
    # Sky where the ground should be is a reflection, or a wrong pitch.
    costs[: len(classes)] = [{"drivable": 0, "sky": NOT_KNOWN}.get(entry.role, LETHAL) for entry in classes]
    for name, cost in settings.costs.items():
        costs[label_of(name, classes, "ground.costs")] = cost
    for name, speed in settings.speeds.items():
        speeds[label := label_of(name, classes, "ground.speeds")] = speed
        if speed and not 0 <= costs[label] < LETHAL:
            raise UnderfootError(f"{name} has a speed limit but is not free; give it a cost under 100 in ground.costs")
    costs[(speeds == 0) & (costs != NOT_KNOWN)] = LETHAL
    speeds[(costs == NOT_KNOWN) | (costs == LETHAL)] = 0
    return costs, speeds
