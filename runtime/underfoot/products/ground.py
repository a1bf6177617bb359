"""The product `ground`: a cost grid on flat ground, with the free distance ahead and the trail's course."""

import math
from collections.abc import Sequence

import numpy as np

from underfoot.camera.mounting import Mounting
from underfoot.camera.rays import Optics, tilted
from underfoot.classes import UNKNOWN, TerrainClass, labels_named, labels_with_role
from underfoot.config.sections import GroundConfig
from underfoot.errors import ConfigError
from underfoot.kernels.ground import follow_strip, footprints, worst_in_cells
from underfoot.vehicle.state import Tilt

from .base import Observation, Rig
from .class_limits import class_limits
from .cost_grid import LETHAL, NOT_KNOWN, CostGrid
from .scanning import Scanner
from .way_ahead import way_ahead

TRAIL_WORDS = ("trail", "road", "path", "track")
HEADING_M = 4.0  # of the centre line's near end, that the heading is fitted to
MAX_CELLS = 250_000
SLACK = 1e-6  # so that rounding adds no cell
ON_STRIP = 1
STRIP_NOT_SEEN = 2
ANY_SHAPE = (480, 640)  # of a label map, before there is one
_BODY_RANKS = np.repeat(np.arange(256, dtype=np.uint8), 2).reshape(256, 2)


def ground_for(rig: Rig) -> "Ground | None":
    if rig.settings.ground == GroundConfig():
        return None
    return Ground(rig.settings.ground, rig.mounting, rig.classes)


class Ground:
    """Each cell takes the worst of every pixel that may show it, under any tilt within the tolerance."""

    def __init__(self, settings: GroundConfig, mounting: Mounting, classes: Sequence[TerrainClass]) -> None:
        if mounting.lens is None or settings.height_m is None or settings.pitch_deg is None:
            raise ConfigError(
                "a cost grid needs mounting.calibration (or camera_info), ground.height_m and ground.pitch_deg; "
                "none is ever guessed"
            )
        self._settings = settings
        self._height = float(settings.height_m)
        self._mounting = mounting
        self._optics = Optics(mounting, pitch=settings.pitch_deg, roll=settings.roll_deg)
        self._xs, self._ys = _cell_edges(settings)
        half_width = settings.vehicle_width_m / 2 - SLACK
        self._corridor = (self._ys[1:] > -half_width) & (self._ys[:-1] < half_width)  # the rows that the vehicle covers
        self._ranks, self._costs, self._speeds = _ranked(*class_limits(settings, classes))
        self._strip = _trail_strip(settings, classes)
        self._aim(None)
        if not self._whole.any():
            raise ConfigError(
                f"the camera sees no ground within {self._reach():.1f} m; check ground.height_m, and that "
                "ground.pitch_deg is positive for a camera that looks down"
            )
        self._scanner = Scanner(self._whole & self._clear_of_body(ANY_SHAPE), settings.cell_m)

    def __call__(self, seen: Observation) -> CostGrid:
        labels = seen.result.labels
        if seen.pose.tilt != self._tilt:
            self._aim(seen.pose.tilt)
        ranks, central = _worst(labels if seen.usable else None, self._boxes, self._ranks)
        costs = self._costs[ranks[0]]
        speeds = self._speeds[ranks[1]]
        clear = self._clear_of_body(labels.shape)
        way = way_ahead(
            costs[self._corridor],
            speeds[self._corridor],
            clear=clear[self._corridor],
            whole=self._whole[self._corridor],
            cell_m=self._settings.cell_m,
        )
        blocked = (costs == LETHAL) | (clear & (costs == NOT_KNOWN))
        unseen = ~(blocked | (clear & self._whole))
        # A part of a cell can show that it is lethal, but not that it is free.
        partial = ~self._whole
        costs[partial & (costs != LETHAL)] = NOT_KNOWN
        speeds[partial] = 0
        central[partial] = UNKNOWN
        line = self._centre_line(central)
        return CostGrid(
            costs=costs,
            speeds=speeds,
            unseen=unseen,
            scan=self._scanner(blocked=blocked, unseen=unseen),
            cell_m=self._settings.cell_m,
            origin=(0.0, float(self._ys[0])),
            range_m=min(self._reach(), self._settings.range_m),
            tilt=self._tilt,
            seen_from_m=way.seen_from_m,
            free_m=way.free_m,
            speed_limit=way.speed_limit,
            blocked=way.blocked,
            centre_line=line,
            heading_deg=_heading(line),
            usable=seen.usable,
        )

    def _aim(self, tilt: Tilt | None) -> None:
        """Finds each cell's box in the picture, and whether the picture holds all of it."""
        self._tilt = tilt
        self._tolerance = self._settings.tilt_tolerance_deg if tilt is None else self._settings.live_tolerance_deg
        extremes = sorted({-self._tolerance, self._tolerance})
        to_ground = self._optics.to_ground(tilt)
        turns = np.array([(tilted(pitch, roll) @ to_ground).T for pitch in extremes for roll in extremes])
        xs = self._xs - self._settings.ahead_m
        ys = self._ys - self._settings.left_m
        optics = self._optics
        self._boxes, self._whole = footprints(xs, ys, self._height, self._reach(), turns, optics.table, optics.extent)
        self._clear: dict[tuple[int, ...], np.ndarray] = {}

    def _reach(self) -> float:
        """The range r at which the tolerance moves ground by the shift s allowed: tan t = h s / (h^2 + r (r + s))."""
        tangent = math.tan(math.radians(self._tolerance))
        shift = self._settings.max_shift_m
        product = self._height * shift / max(tangent, 1e-12) - self._height**2
        return math.sqrt(max(product, 0) + shift**2 / 4) - shift / 2

    def _clear_of_body(self, shape: tuple[int, ...]) -> np.ndarray:
        """The cells that the camera should see. Only the mounting decides this, never the labels."""
        if shape not in self._clear:
            if self._mounting.has_mask:
                ranks, _ = _worst(self._mounting.body(shape), self._boxes, _BODY_RANKS)
                self._clear[shape] = ranks[0] == 0
            else:
                self._clear[shape] = self._boxes[..., 0] >= 0
        return self._clear[shape]

    def _centre_line(self, central: np.ndarray) -> np.ndarray:
        middles = follow_strip(self._strip[central], (len(central) - 1) / 2)
        return (middles + 0.5) * self._settings.cell_m + np.array([0, self._ys[0]], np.float32)


def _cell_edges(settings: GroundConfig) -> tuple[np.ndarray, np.ndarray]:
    """Along x and along y, in metres."""
    along = math.ceil(settings.range_m / settings.cell_m - SLACK)
    each_side = math.ceil(settings.width_m / settings.cell_m / 2 - SLACK)
    cells = 2 * along * each_side
    if cells > MAX_CELLS:
        raise ConfigError(f"expected at most {MAX_CELLS:,} cells, found {cells:,}; raise ground.cell_m")
    return settings.cell_m * np.arange(along + 1.0), settings.cell_m * np.arange(-each_side, each_side + 1.0)


def _ranked(costs: np.ndarray, speeds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each label's rank by cost and by speed, where higher is worse; then the cost and the speed of each rank."""
    # What is not known is worse than any free ground, and less certain than an obstacle.
    not_known = LETHAL - 0.5
    badness, cost_ranks = np.unique(np.where(costs == NOT_KNOWN, not_known, costs), return_inverse=True)
    slowness, speed_ranks = np.unique(-speeds, return_inverse=True)
    ranks = np.ascontiguousarray(np.c_[cost_ranks, speed_ranks], np.uint8)
    return ranks, np.where(badness == not_known, NOT_KNOWN, badness).astype(np.int8), np.abs(slowness)


def _trail_strip(settings: GroundConfig, classes: Sequence[TerrainClass]) -> np.ndarray:
    """What `follow_strip` should take each label for."""
    drivable = labels_with_role(classes, "drivable")
    strip = np.zeros(256, np.uint8)
    strip[labels_named(settings.trail, TRAIL_WORDS, classes, "ground.trail") or drivable] = ON_STRIP
    strip[UNKNOWN] = STRIP_NOT_SEEN
    return strip


def _worst(labels: np.ndarray | None, boxes: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's two highest ranks, and the label at its middle. What no pixel shows is unknown."""
    found = np.empty((2, *boxes.shape[:2]), np.uint8)
    found[:] = ranks[UNKNOWN, :, None, None]
    central = np.full(boxes.shape[:2], UNKNOWN, np.uint8)
    if labels is not None:
        worst_in_cells(labels, boxes, ranks, found, central)
    return found, central


def _heading(line: np.ndarray) -> float | None:
    if not len(line):
        return None
    near = line[line[:, 0] <= line[0, 0] + np.float32(HEADING_M)]
    if len(near) < 5:
        return None
    x, y = (near - near.mean(0)).T
    return math.degrees(math.atan2(x @ y, x @ x))
