"""What the vehicle tells of its own tilt and height."""

import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

TILT_AGE_S, ALTITUDE_AGE_S = 0.1, 1.0  # further than this from a frame's capture, a reading says nothing of it


@dataclass(frozen=True, slots=True)
class Pose:
    tilt: tuple[float, float] | None = None  # pitch (nose down) and roll (right side down), in degrees
    altitude: float | None = None  # metres above the ground


class Vehicle:
    """Any thread may tell it. `feeds` are opened with the loop, and tell it until they are closed."""

    def __init__(self) -> None:
        self.feeds: list[Callable[[Vehicle], AbstractContextManager[object]]] = []
        self._tilts: deque[tuple[float, tuple[float, float]]] = deque(maxlen=128)
        self._altitude = -math.inf, 0.0

    def tell_tilt(self, pitch: float, roll: float) -> None:
        if abs(pitch) < 90 and abs(roll) <= 180:  # false for nan
            self._tilts.append((time.monotonic(), (pitch, roll)))

    def tell_altitude(self, metres: float) -> None:
        if 0 < metres < math.inf:
            self._altitude = time.monotonic(), metres

    def pose(self, captured: float) -> Pose:
        at, tilt = min(self._tilts.copy(), key=lambda told: abs(told[0] - captured), default=(-math.inf, None))
        told_at, altitude = self._altitude
        return Pose(
            tilt if abs(at - captured) <= TILT_AGE_S else None,
            altitude if abs(told_at - captured) <= ALTITUDE_AGE_S else None,
        )
