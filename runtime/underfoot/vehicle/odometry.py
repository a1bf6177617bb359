"""Where the vehicle was at any recent moment, from readings that come at their own pace."""

import bisect
import math
from collections import deque
from typing import NamedTuple

AGE_S = 0.5  # further than this from a frame's capture, a reading says nothing of it
MOST_EXTRAPOLATED = 2.0  # intervals between readings
# A reading has jumped if it moves by this much more than the one before it did.
JUMP_M = 0.5
JUMP_DEG = 20.0
FASTEST = 10.0  # m/s, and rad/s, where there is no reading before to go by


class Place(NamedTuple):
    """On the odometry's own axes. Places of different epochs have a jump between them, and cannot be compared."""

    x: float
    y: float
    heading_deg: float  # to the left
    at: float  # in seconds
    epoch: int


class Odometer:
    """One thread may tell it readings while another asks."""

    def __init__(self) -> None:
        self._places: deque[Place] = deque(maxlen=256)
        self._last_step: tuple[float, float, float] | None = None  # its metres, degrees and seconds

    def tell(self, x: float, y: float, heading_deg: float, at: float) -> None:
        if not math.isfinite(x + y + heading_deg + at):
            return
        last = self._places[-1] if self._places else None
        if last and last.at - AGE_S < at <= last.at:  # out of order; an earlier one says that its clock was set back
            return
        place = Place(x, y, heading_deg, at, last.epoch if last else 0)
        if last and self._has_jumped(last, place):
            self._places = deque([place._replace(epoch=last.epoch + 1)], self._places.maxlen)
        else:
            self._places.append(place)

    def place(self, at: float) -> Place | None:
        places = list(self._places.copy())
        if not places or not places[0].at - AGE_S <= at <= places[-1].at + AGE_S:
            return None
        if len(places) == 1:
            return places[0]._replace(at=at)
        index = min(max(bisect.bisect(places, at, key=lambda place: place.at), 1), len(places) - 1)
        before, after = places[index - 1 : index + 1]
        share = min(max((at - before.at) / (after.at - before.at), -MOST_EXTRAPOLATED), 1 + MOST_EXTRAPOLATED)
        return Place(
            x=before.x + share * (after.x - before.x),
            y=before.y + share * (after.y - before.y),
            heading_deg=before.heading_deg + share * _turn(before, after),
            at=at,
            epoch=after.epoch,
        )

    def _has_jumped(self, last: Place, place: Place) -> bool:
        seconds = place.at - last.at
        step = math.hypot(place.x - last.x, place.y - last.y), abs(_turn(last, place)), seconds
        before = self._last_step or (FASTEST * seconds, math.degrees(FASTEST * seconds), seconds)
        self._last_step = step if 0 < seconds <= 2 * AGE_S else None
        if not self._last_step:
            return True
        longer = max(seconds / before[2], 1)
        return step[0] > longer * before[0] + JUMP_M or step[1] > longer * before[1] + JUMP_DEG


def _turn(before: Place, after: Place) -> float:
    return math.remainder(after.heading_deg - before.heading_deg, 360)
