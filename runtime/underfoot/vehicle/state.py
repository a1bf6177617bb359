"""What the vehicle tells of its own tilt, height and place, and what its other sensors measure."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any

from underfoot.system.clock import SYSTEM_CLOCK, Clock

from .measures import Measures
from .odometry import Odometer, Place

# Further than this from a frame's capture, a reading says nothing of it.
TILT_AGE_S = 0.1
ALTITUDE_AGE_S = 1.0
Tilt = tuple[float, float]  # pitch (nose down) and roll (right side down), in degrees


@dataclass(frozen=True, slots=True)
class Pose:
    """The vehicle at one frame's capture, as far as it is known."""

    tilt: Tilt | None = None
    altitude: float | None = None  # metres above the ground
    place: Place | None = None

    def row(self) -> dict[str, Any]:
        known = {"tilt": self.tilt, "altitude": self.altitude, "place": self.place and list(self.place)}
        return {name: value for name, value in known.items() if value}


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    """Something told, on its way from a link."""

    at: float
    tilt: Tilt | None = None
    altitude: float | None = None
    odometry: tuple[float, float, float] | None = None


class Vehicle:
    """The latest readings. Any thread may tell it one; `at` is the reading's own time, and by default now."""

    def __init__(self, clock: Clock = SYSTEM_CLOCK) -> None:
        self.measures = Measures()
        self._clock = clock
        self._odometer = Odometer()
        self._tilts: deque[tuple[float, Tilt]] = deque(maxlen=128)
        self._altitude = (-math.inf, 0.0)

    def tell_tilt(self, pitch: float, roll: float, *, at: float | None = None) -> None:
        if abs(pitch) < 90 and abs(roll) <= 180:  # false for nan
            self._tilts.append((self._time_of(at), (pitch, roll)))

    def tell_altitude(self, metres: float, *, at: float | None = None) -> None:
        if 0 < metres < math.inf:
            self._altitude = (self._time_of(at), metres)

    def tell_odometry(self, x: float, y: float, heading_deg: float, *, at: float | None = None) -> None:
        """In metres on any fixed axes, with y to the left of x, and the heading from x towards y."""
        self._odometer.tell(float(x), float(y), float(heading_deg), self._time_of(at))

    def hear(self, reading: Reading) -> None:
        if reading.odometry:
            self.tell_odometry(*reading.odometry, at=reading.at)
        if reading.tilt:
            self.tell_tilt(*reading.tilt, at=reading.at)
        if reading.altitude:
            self.tell_altitude(reading.altitude, at=reading.at)

    def pose(self, captured: float) -> Pose:
        nearest = min(self._tilts.copy(), key=lambda told: abs(told[0] - captured), default=(-math.inf, None))
        tilted_at, tilt = nearest
        ranged_at, altitude = self._altitude
        return Pose(
            tilt=tilt if abs(tilted_at - captured) <= TILT_AGE_S else None,
            altitude=altitude if abs(ranged_at - captured) <= ALTITUDE_AGE_S else None,
            place=self._odometer.place(captured),
        )

    def _time_of(self, at: float | None) -> float:
        return self._clock.now() if at is None else at
