"""The product `ground`: a cost grid, with the free distance ahead and the trail's course."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from underfoot.camera.mounting import Mounting
from underfoot.classes import UNKNOWN, TerrainClass, label_of, labels_named, labels_with_role
from underfoot.config.sections import GroundConfig
from underfoot.errors import ConfigError
from underfoot.frames import Measure
from underfoot.kernels.ground import follow_strip
from underfoot.vehicle.odometry import Place
from underfoot.vehicle.state import Tilt

from .base import Observation, Rig
from .class_limits import class_limits
from .cost_grid import LETHAL, NOT_KNOWN, CostGrid
from .footprints import SLACK, Aim, Footprints, worst
from .relief import Relief, Surveyor
from .rolling_map import RollingMap
from .scanning import Scanner
from .way_ahead import way_ahead

MEASURING = frozenset({"depth", "points"})  # the sensors that give the ground its shape
TRAIL_WORDS = ("trail", "road", "path", "track")
HEADING_M = 4.0  # of the centre line's near end, that the heading is fitted to
ON_STRIP = 1
STRIP_NOT_SEEN = 2
ANY_SHAPE = (480, 640)  # of a label map, before there is one
NEAR_HOLE_M = 2.0  # past the picture's near edge; further out, points are too sparse for a hole to be an obstacle
BELOW_TOP_M = 0.05  # where a thing's label is read


def ground_for(rig: Rig) -> "Ground | None":
    if rig.settings.ground == GroundConfig() and MEASURING.isdisjoint(rig.sensors):
        return None
    return Ground(rig.settings.ground, rig.mounting, rig.classes)


@dataclass(kw_only=True)
class _Cells:
    """A grid in the making. Costs and speeds are of as much of each cell as the picture shows."""

    aim: Aim
    costs: np.ndarray
    speeds: np.ndarray
    central: np.ndarray  # the label at each cell's middle
    clear: np.ndarray  # the cells that should be known
    holes: np.ndarray | None = None

    def worsen(self, lethal: np.ndarray) -> None:
        self.costs[lethal] = LETHAL
        self.speeds[lethal] = 0


class Ground:
    """Each cell takes the worst of every pixel that may show it. Its shape and the map can only add to that."""

    def __init__(self, settings: GroundConfig, mounting: Mounting, classes: Sequence[TerrainClass]) -> None:
        self._settings = settings
        self._mounting = mounting
        self._footprints = Footprints(settings, mounting)
        self._surveyor = Surveyor(settings, mounting, self._footprints)
        self.map = RollingMap(settings) if settings.map_m else None
        xs, ys = self._footprints.xs, self._footprints.ys
        half_width = settings.vehicle_width_m / 2 - SLACK
        self._corridor = (ys[1:] > -half_width) & (ys[:-1] < half_width)  # the rows that the vehicle covers
        self._under_body = self._corridor[:, None] & (xs[:-1] < settings.front_m - SLACK)
        self._ranks, self._costs, self._speeds = _ranked(*class_limits(settings, classes))
        self._strip = _trail_strip(settings, classes)
        self._yielding = np.zeros(256, bool)
        self._yielding[[label_of(name, classes, "ground.push_through") for name in settings.push_through]] = True
        level = self._footprints.on_flat_ground(None, ANY_SHAPE)
        if not level.whole.any():
            raise ConfigError(
                f"the camera sees no ground within {level.range_m:.1f} m; check ground.height_m, and that "
                "ground.pitch_deg is positive for a camera that looks down"
            )
        self._scanner = Scanner(level.whole & level.clear, settings.cell_m)

    def __call__(self, seen: Observation) -> CostGrid:
        measure = seen.measure if seen.usable else None
        cells = self._measured(seen, measure) if measure else self._flat(seen)
        in_view = cells.clear & cells.aim.whole
        hidden = cells.clear & (cells.costs == NOT_KNOWN)
        # A part of a cell can show that it is lethal, but not that it is free.
        costs = np.where(in_view | (cells.costs == LETHAL), cells.costs, np.int8(NOT_KNOWN))
        speeds = cells.speeds * in_view
        behind = None
        if self.map and seen.usable and seen.pose.place:
            behind = self._add_memory(cells, costs, speeds, hidden=hidden, place=seen.pose.place)
        corridor = self._corridor
        way = way_ahead(
            cells.costs[corridor],
            cells.speeds[corridor],
            clear=cells.clear[corridor],
            whole=in_view[corridor],
            cell_m=self._settings.cell_m,
        )
        unseen = (costs == NOT_KNOWN) & ~hidden
        blocked = (costs == LETHAL) | hidden
        if cells.holes is not None:
            blocked &= ~(cells.holes & hidden & (self._surveyor.middles[..., 0] > way.seen_from_m + NEAR_HOLE_M))
        cells.central[~cells.aim.whole] = UNKNOWN
        line = self._centre_line(cells.central)
        return CostGrid(
            costs=costs,
            speeds=speeds,
            unseen=unseen,
            behind=behind,
            scan=self._scanner(blocked=blocked, unseen=(costs == NOT_KNOWN) & ~blocked),
            cell_m=self._settings.cell_m,
            origin=(0.0, float(self._footprints.ys[0])),
            range_m=cells.aim.range_m,
            tilt=seen.pose.tilt,
            lag_s=measure.lag_s if measure else 0.0,
            seen_from_m=way.seen_from_m,
            free_m=way.free_m,
            speed_limit=way.speed_limit,
            blocked=way.blocked,
            centre_line=line,
            heading_deg=_heading(line),
            usable=seen.usable,
        )

    def warm_up(self, rig: Rig) -> None:
        """Compiles what only a later frame would need."""
        if self.map:
            nothing = np.full(self._under_body.shape, NOT_KNOWN, np.int8)
            self.map(nothing, np.zeros(nothing.shape, np.float32), Place(0, 0, 0, 0, 0))
            self.map.memory = None
        if (rig.replayed or MEASURING.intersection(rig.sensors)) and self._mounting.frame_size:
            self._surveyor(Measure(depth=np.zeros(self._mounting.frame_size[::-1], np.float32)), None)

    def _flat(self, seen: Observation) -> _Cells:
        labels = seen.result.labels
        aim = self._footprints.on_flat_ground(seen.pose.tilt, labels.shape)
        return self._labelled(labels if seen.usable else None, aim)

    def _measured(self, seen: Observation, measure: Measure) -> _Cells:
        labels = seen.result.labels
        tilt = seen.pose.tilt
        relief = self._surveyor(measure, tilt)
        cells = self._labelled(labels, self._footprints.on_measured_ground(relief.corners(), tilt, labels.shape))
        cells.holes = relief.holes
        cells.clear = cells.clear & ~relief.too_near
        cells.costs[relief.holes & (cells.costs != LETHAL)] = NOT_KNOWN
        cells.speeds[relief.holes] = 0
        cells.worsen((relief.falling | self._unyielding(relief, labels, tilt)) & ~self._under_body)
        return cells

    def _labelled(self, labels: np.ndarray | None, aim: Aim) -> _Cells:
        ranks, central = worst(labels, aim.boxes, self._ranks)
        costs, speeds = self._costs[ranks[0]], self._speeds[ranks[1]]
        return _Cells(aim=aim, costs=costs, speeds=speeds, central=central, clear=aim.clear)

    def _unyielding(self, relief: Relief, labels: np.ndarray, tilt: Tilt | None) -> np.ndarray:
        """What stands in the way, but for that whose top has a label that may be pushed through."""
        standing = relief.standing.copy()
        if self._settings.push_through and standing.any():
            heights = np.maximum(relief.top[standing] - BELOW_TOP_M, relief.ground[standing])
            tops = np.column_stack([self._surveyor.middles[standing], heights])
            x, y = (self._footprints.in_picture(tops, tilt) * labels.shape[::-1]).T
            shown = ~np.isnan(x)
            yields = np.zeros(len(tops), bool)
            yields[shown] = self._yielding[labels[y[shown].astype(int), x[shown].astype(int)]]
            standing[relief.standing] = ~yields
        return standing

    def _add_memory(
        self, cells: _Cells, costs: np.ndarray, speeds: np.ndarray, *, hidden: np.ndarray, place: Place
    ) -> np.ndarray:
        """Fills in what is out of view, and keeps obstacles that this frame misses. Gives the lethal cells behind."""
        assert self.map
        # Only what could be seen free again goes in, or whoever walked past the picture's edge would stay for good.
        refutable = np.where(cells.clear & cells.aim.whole, costs, np.int8(NOT_KNOWN))
        known_costs, known_speeds = self.map(refutable, speeds, place)
        behind, known_costs = np.hsplit(known_costs, [self.map.behind])
        lethal = (known_costs == LETHAL) & ~self._under_body  # whatever lies there, the vehicle has crossed it
        recalled = (costs == NOT_KNOWN) & ~hidden & (known_costs != LETHAL)
        costs[recalled] = known_costs[recalled]
        speeds[recalled] = known_speeds[:, self.map.behind :][recalled]
        costs[lethal] = LETHAL
        speeds[lethal] = 0
        cells.worsen(lethal)
        lethal_behind: np.ndarray = behind[:, ::-1] == LETHAL
        return lethal_behind

    def _centre_line(self, central: np.ndarray) -> np.ndarray:
        middles = follow_strip(self._strip[central], (len(central) - 1) / 2)
        return (middles + 0.5) * self._settings.cell_m + np.array([0, self._footprints.ys[0]], np.float32)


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


def _heading(line: np.ndarray) -> float | None:
    if not len(line):
        return None
    near = line[line[:, 0] <= line[0, 0] + np.float32(HEADING_M)]
    if len(near) < 5:
        return None
    x, y = (near - near.mean(0)).T
    return math.degrees(math.atan2(x @ y, x @ x))
