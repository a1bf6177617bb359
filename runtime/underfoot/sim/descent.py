"""The simulated flight on its way down: a copter over a land with a site, into which a person may walk."""

import cmath
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from underfoot.system.clock import SYSTEM_CLOCK, Clock

from .copter import STEP_S, Copter, sink_at
from .landscape import METRES_PER_PIXEL, Landscape

FPS = 8.0
START_M = 60.0
SITE_M = 5.0  # the radius of a site, as `aerial.radius_m` has it by default
ROOM_M = 7.0  # of open ground around some place in the first picture
OFF_MIDDLE_M = 8.0  # at the most, for that place
ENTRIES_M = (20.0, 3.0, 40.0, 5.0, 10.0)  # the copter's heights at which people step into the site, by odd seeds
WALK_M = 10.0  # to the site's centre, where the person stays
WALKING = 1.4  # m/s


class Descent:
    """One for each seed. Any thread may use it, within `now()`."""

    def __init__(self, seed: int = 0, clock: Clock = SYSTEM_CLOCK) -> None:
        rng = np.random.default_rng([seed, 2])
        self.land = Landscape(seed)
        rows, columns = np.nonzero(self.land.room_m >= ROOM_M)
        chosen = rng.integers(len(rows))
        site = METRES_PER_PIXEL * complex(columns[chosen], rows[chosen])
        sees = site + cmath.rect(rng.uniform(0, OFF_MIDDLE_M), rng.uniform(0, math.tau))
        self.copter = Copter(rng, sees=sees, height=START_M)
        self.entry_m = ENTRIES_M[seed // 2 % len(ENTRIES_M)] if seed % 2 else None
        self.aborted_at: float | None = None  # in the copter's seconds
        self.said = ""  # the last line of text for its pilot
        self._comes_from = cmath.rect(1, rng.uniform(0, math.tau))
        self._sets_out_m = _height_before(self.entry_m, (WALK_M - SITE_M) / WALKING) if self.entry_m else 0.0
        self._walk: tuple[float, complex] | None = None  # since when, and to where
        self._clock = clock
        self._started = clock.now()
        self._lock = threading.Lock()

    @contextmanager
    def now(self) -> Iterator[Copter]:
        """Brings the flight up to its clock, and keeps it there for the block."""
        with self._lock:
            copter = self.copter
            while self._started + copter.seconds + STEP_S / 2 <= self._clock.now():
                copter.step()
                if copter.height <= self._sets_out_m and not self._walk:
                    self._walk = copter.seconds, copter.goal
            yield copter

    def people(self) -> list[tuple[float, float]]:
        if not self._walk:
            return []
        since, centre = self._walk
        place = centre + self._comes_from * max(WALK_M - WALKING * (self.copter.seconds - since), 0)
        return [(place.real, place.imag)]


def _height_before(height: float, seconds: float) -> float:
    for _ in range(round(seconds / STEP_S)):
        height += sink_at(height) * STEP_S
    return height
