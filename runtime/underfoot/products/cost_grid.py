"""The cost grid as a report holds it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from underfoot.vehicle.state import Tilt

# Costs, as in a ROS OccupancyGrid.
NOT_KNOWN = -1
LETHAL = 100


@dataclass(frozen=True, slots=True, kw_only=True)
class CostGrid:
    """Cell [i, j] starts at `origin` + (j, i) * `cell_m`, where x is ahead and y is to the left."""

    costs: np.ndarray  # int8: 0 to 99 is free, 100 is lethal and -1 is not known
    speeds: np.ndarray  # float32 limits in m/s; zero wherever a cell is not free
    cell_m: float
    origin: tuple[float, float]
    range_m: float  # from the camera; all that is further is not known
    tilt: Tilt | None  # the vehicle's, if it gave one for this frame
    seen_from_m: float  # where the camera first sees the vehicle's whole width
    free_m: float  # the way straight ahead is free up to this x; 0 if it is not free as far as `seen_from_m`
    speed_limit: float  # the least on that stretch
    blocked: str  # why that is zero, if it is
    centre_line: np.ndarray  # x and y along the trail
    heading_deg: float | None  # of its near end, to the left
    usable: bool  # False if the frame's labels were not to be relied on

    def stopped(self, reason: str) -> "CostGrid":
        return replace(self, speeds=np.zeros_like(self.speeds), free_m=0.0, speed_limit=0.0, blocked=reason)

    def row(self) -> dict[str, Any]:
        return {
            "free_m": round(self.free_m, 2),
            "seen_from_m": round(self.seen_from_m, 2),
            "range_m": round(self.range_m, 2),
            "speed_limit": round(self.speed_limit, 2),
            "heading_deg": None if self.heading_deg is None else round(self.heading_deg, 2),
            "centre_line": self.centre_line[::4].astype(float).round(2).tolist(),
        }
