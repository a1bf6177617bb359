"""How the ground has moved under an aircraft from one frame to the next."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from underfoot.vehicle.odometry import Place

from .overhead import View

SPOTS = 5  # along each side of the picture, that are looked for in the next
LEAST_AGREEING = 7  # of them; with fewer, two frames have nothing in common
AGREEMENT = 0.6  # cells
WINDOW = 8  # cells along a spot's side
LEVELS = 3
CONTRAST = 32  # grey levels to a standard deviation
_ENOUGH = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)


@dataclass(frozen=True)
class Glimpse:
    """What is kept of a frame, to compare the next with."""

    view: View
    place: Place | None
    small: np.ndarray  # the picture, with two pixels to a cell's side

    @classmethod
    def of(cls, pixels: np.ndarray, view: View, place: Place | None) -> "Glimpse":
        columns, rows = view.grid.size
        # Odometry says nothing of the picture unless the lens and the height are known.
        return cls(view, place if view.height else None, cv2.resize(pixels, (2 * columns, 2 * rows)))

    @cached_property
    def picture(self) -> np.ndarray:
        """A byte to a cell, whatever the sensor's gain."""
        plane = np.atleast_3d(cv2.resize(self.small, self.view.grid.size, interpolation=cv2.INTER_AREA))[..., 0]
        mean, spread = (value.item() for value in cv2.meanStdDev(plane))
        gain = CONTRAST / (spread + 1e-9)
        return cv2.convertScaleAbs(plane, alpha=gain, beta=128 - gain * mean)


def motion_between(before: Glimpse, now: Glimpse) -> np.ndarray | None:
    """The 3x3 matrix from a place under the earlier frame to the same ground under this one, if that can be told."""
    if before.view.grid != now.view.grid or bool(before.view.metres_per_pixel) != bool(now.view.metres_per_pixel):
        return None
    if before.place and now.place and before.place.epoch == now.place.epoch:
        return _by_odometry(before.place, now.place)
    return _by_picture(before, now)


def _by_odometry(before: Place, now: Place) -> np.ndarray:
    turn = math.radians(before.heading_deg - now.heading_deg)
    heading = math.radians(now.heading_deg)
    x, y = before.x - now.x, before.y - now.y
    return np.array(
        [
            [math.cos(turn), -math.sin(turn), x * math.cos(heading) + y * math.sin(heading)],
            [math.sin(turn), math.cos(turn), y * math.cos(heading) - x * math.sin(heading)],
            [0, 0, 1],
        ]
    )


def _by_picture(before: Glimpse, now: Glimpse) -> np.ndarray | None:
    size = now.view.grid.size
    spots = _spots(size)
    places = _places_of(spots, before.view)
    # Where they would be if only the tilt and the height had changed.
    expected = np.ascontiguousarray(now.view.in_picture(places) * size - 0.5, np.float32)
    found, matched, _ = cv2.calcOpticalFlowPyrLK(
        before.picture,
        now.picture,
        spots,
        expected,
        winSize=(WINDOW, WINDOW),
        maxLevel=LEVELS,
        criteria=_ENOUGH,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    moved = _places_of(found, now.view)
    known = (matched[:, 0] > 0) & np.isfinite(places[:, 0] + moved[:, 0])
    if np.count_nonzero(known) < LEAST_AGREEING:
        return None
    cell = now.view.grid.zoom * (now.view.metres_per_pixel or 1)
    motion, agreeing = cv2.estimateAffinePartial2D(
        places[known], moved[known], ransacReprojThreshold=AGREEMENT * cell, maxIters=100, refineIters=1
    )
    if motion is None or np.count_nonzero(agreeing) < LEAST_AGREEING:
        return None
    return np.vstack([motion, (0, 0, 1)])


@lru_cache(maxsize=4)
def _spots(size: tuple[int, int]) -> np.ndarray:
    shares = (np.arange(SPOTS) + 1) / (SPOTS + 1)
    return (np.dstack(np.meshgrid(shares, shares)).reshape(-1, 2) * size).round().astype(np.float32)


def _places_of(cells: np.ndarray, view: View) -> np.ndarray:
    """The ground at Nx2 columns and rows, which need not be whole; nan outside the picture."""
    planes = [
        cv2.remap(plane, cells[None], None, cv2.INTER_LINEAR, borderValue=(math.nan,))  # type: ignore[call-overload]
        for plane in view.places
    ]
    return np.concatenate(planes).T
