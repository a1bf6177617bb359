"""The free distance in each direction, as a lidar at the vehicle's origin would give it."""

import numpy as np

from underfoot.kernels.scan import BLOCKED, UNSEEN, trace_beams

from .cost_grid import SCAN_ANGLES, Scan

CLEARING_BEAMS = 75  # percent of those that see any ground; the outermost enter the picture far out
INSET = 0.25  # of a cell, so that a beam's end lies in the last free cell and its obstacle in the next
_DIRECTIONS = np.column_stack([np.cos(SCAN_ANGLES), np.sin(SCAN_ANGLES)])


class Scanner:
    """A planner clears all ground along a beam, from one fixed distance on. So a beam must have seen all of that."""

    def __init__(self, in_view: np.ndarray, cell_m: float) -> None:
        """`in_view` are the cells that the camera shows whole while the vehicle is level."""
        self._cell_m = cell_m
        enters, _, _ = trace_beams(~in_view * np.uint8(UNSEEN), _DIRECTIONS, 0.0)
        entering = enters[np.isfinite(enters)]
        self._clear_from = float(np.percentile(entering, CLEARING_BEAMS)) if entering.size else 0.0

    def __call__(self, *, blocked: np.ndarray, unseen: np.ndarray) -> Scan:
        cells = blocked * np.uint8(BLOCKED) + unseen * np.uint8(UNSEEN)
        enters, ends, is_blocked = trace_beams(cells, _DIRECTIONS, self._clear_from)
        return Scan(
            free_m=np.where(enters <= self._clear_from, np.maximum(ends - INSET, 0) * self._cell_m, np.nan),
            obstacle_m=np.where(is_blocked, (ends + INSET) * self._cell_m, np.nan),
            clear_from_m=(self._clear_from + INSET) * self._cell_m,
        )
