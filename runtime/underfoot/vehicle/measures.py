"""Matching depth images and point clouds to frames, by their own stamps."""

from collections import deque
from typing import Literal, NamedTuple

import numpy as np

from underfoot.frames import Measure

Sensor = Literal["depth", "points"]
MOST_SKEW_S = 0.2  # from a frame; a lidar turns ten times a second, and its cloud is stamped as the turn begins
KEPT = 8


class _Taken(NamedTuple):
    values: np.ndarray
    at: float  # on the loop's clock
    stamp_ns: int


class Measures:
    """The last few of each sensor. One thread may tell it while another asks."""

    def __init__(self) -> None:
        self._taken: dict[Sensor, deque[_Taken]] = {"depth": deque(maxlen=KEPT), "points": deque(maxlen=KEPT)}

    def tell(self, sensor: Sensor, values: np.ndarray, *, at: float, stamp_ns: int) -> None:
        self._taken[sensor].append(_Taken(values, at, stamp_ns))

    def nearest(self, captured: float, stamp_ns: int | None) -> Measure | None:
        """A frame with a stamp of its own goes by that, which may be on a simulator's clock."""

        def lag_of(taken: _Taken) -> float:
            return captured - taken.at if stamp_ns is None else (stamp_ns - taken.stamp_ns) / 1e9

        found = {}
        for sensor, latest in self._taken.items():
            best = min(latest.copy(), key=lambda taken: abs(lag_of(taken)), default=None)
            if best and abs(lag_of(best)) <= MOST_SKEW_S:
                found[sensor] = best
        if not found:
            return None
        arrays = {sensor: taken.values for sensor, taken in found.items()}
        return Measure(
            depth=arrays.get("depth"), points=arrays.get("points"), lag_s=max(0, *map(lag_of, found.values()))
        )
