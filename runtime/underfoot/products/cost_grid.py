"""The cost grid as a report holds it."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from underfoot.vehicle.state import Tilt

# Costs, as in a ROS OccupancyGrid.
NOT_KNOWN = -1
LETHAL = 100
SCAN_STEP = math.radians(0.5)
SCAN_ANGLES = SCAN_STEP * np.arange(-179, 180)  # from the right to the left


@dataclass(frozen=True, slots=True, kw_only=True)
class Scan:
    """Distances from the vehicle's origin at each of `SCAN_ANGLES`; nan where there is none."""

    free_m: np.ndarray  # the ground is seen and free from `clear_from_m` up to here
    obstacle_m: np.ndarray  # to the first cell that is lethal, or is in the picture and not known
    clear_from_m: float

    def emptied(self) -> "Scan":
        nothing = np.full_like(self.free_m, np.nan)
        return replace(self, free_m=nothing, obstacle_m=nothing.copy())


@dataclass(frozen=True, slots=True, kw_only=True)
class CostGrid:
    """Cell [i, j] starts at `origin` + (j, i) * `cell_m`, where x is ahead and y is to the left."""

    costs: np.ndarray  # int8: 0 to 99 is free, 100 is lethal and -1 is not known
    speeds: np.ndarray  # float32 limits in m/s; zero wherever a cell is not free
    unseen: np.ndarray  # the cells that are not known only because the picture does not show them whole
    behind: np.ndarray | None  # with odometry, the lethal cells behind the origin; its columns run backwards
    scan: Scan
    cell_m: float
    origin: tuple[float, float]
    range_m: float  # from the camera; all that is further is not known
    tilt: Tilt | None  # the vehicle's, if it gave one for this frame
    lag_s: float  # by which its depth or points are older than its frame
    seen_from_m: float  # where the camera first sees the vehicle's whole width
    free_m: float  # the way straight ahead is free up to this x; 0 if it is not free as far as `seen_from_m`
    speed_limit: float  # the least on that stretch
    blocked: str  # why that is zero, if it is
    centre_line: np.ndarray  # x and y along the trail
    heading_deg: float | None  # of its near end, to the left
    usable: bool  # False if the frame's labels were not to be relied on

    def stopped(self, reason: str) -> "CostGrid":
        speeds = np.zeros_like(self.speeds)
        return replace(self, speeds=speeds, scan=self.scan.emptied(), free_m=0.0, speed_limit=0.0, blocked=reason)

    def row(self) -> dict[str, Any]:
        return {
            "free_m": round(self.free_m, 2),
            "seen_from_m": round(self.seen_from_m, 2),
            "range_m": round(self.range_m, 2),
            "speed_limit": round(self.speed_limit, 2),
            "heading_deg": None if self.heading_deg is None else round(self.heading_deg, 2),
            "centre_line": self.centre_line[::4].astype(float).round(2).tolist(),
        }
