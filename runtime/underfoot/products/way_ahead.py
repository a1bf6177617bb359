"""How far and how fast the vehicle can go straight ahead."""

from dataclasses import dataclass

import numpy as np

from .cost_grid import LETHAL


@dataclass(frozen=True, slots=True, kw_only=True)
class WayAhead:
    seen_from_m: float
    free_m: float = 0.0
    speed_limit: float = 0.0
    blocked: str = ""  # why the speed limit is zero, if it is


def way_ahead(
    costs: np.ndarray, speeds: np.ndarray, *, clear: np.ndarray, whole: np.ndarray, cell_m: float
) -> WayAhead:
    """Of the cells that the vehicle would cross, with x along the columns.

    `costs` and `speeds` are of as much of each cell as the picture shows. `clear` cells are in the picture with none
    of the vehicle's body over them, and `whole` ones do not reach beyond it.
    """
    full_width = (clear & whole).all(0)
    if not full_width.any():
        return WayAhead(seen_from_m=0.0, blocked="the camera nowhere sees the vehicle's whole width")
    start = int(full_width.argmax())
    limits = np.where(full_width, speeds.min(0), 0)
    # Nearer than that, whatever can be seen must be free too.
    judged = (clear | (costs == LETHAL))[:, :start]
    limits[:start] = np.where(judged, speeds[:, :start], np.inf).min(0)
    end = int(np.append(limits > 0, False).argmin())
    if end > start:
        return WayAhead(seen_from_m=start * cell_m, free_m=end * cell_m, speed_limit=float(limits[:end].min()))
    what = "is not drivable" if (costs[:, end] == LETHAL).any() else "is not known"
    return WayAhead(seen_from_m=start * cell_m, blocked=f"the ground {end * cell_m:.1f} m ahead {what}")
