"""How the ground has moved under an aircraft from one frame to the next."""

import cmath
import math
from functools import cached_property

import cv2
import numpy as np

from underfoot.vehicle.odometry import Place

from .overhead import View

SIZE = (64, 64)  # dots of the small picture in which the ground is followed
AROUND = 9  # dots along the side of the square within which contrast is evened
CONTRAST = 32  # grey levels to the mean deviation there
WINDOW = 8  # dots along the side of a spot
LEVELS = 2
MOST_UNLIKE = 25  # grey levels between a spot and its match, on average
LEAST_AGREEING = 7  # spots; with fewer, two frames have nothing in common
AGREEMENT = 1.0  # cells
_SHARES = np.arange(1, 6) / 6
_SPOTS = (np.dstack(np.meshgrid(_SHARES, _SHARES)).reshape(-1, 2) * SIZE).round().astype(np.float32)
_ENOUGH = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)


class Glimpse:
    """What is kept of a frame, to compare the next with."""

    def __init__(self, pixels: np.ndarray, view: View, place: Place | None) -> None:
        self.view = view
        self.place = place if view.height else None  # it says nothing of the picture without the lens and the height
        self._pixels = pixels
        if not self.place:
            _ = self.picture  # it will be needed, and the caller may write to its pixels meanwhile

    @cached_property
    def picture(self) -> np.ndarray:
        """Bytes with the same contrast all over: a faint field must count beside a hot roof."""
        samples = cv2.resize(self._pixels, (2 * SIZE[0], 2 * SIZE[1]), interpolation=cv2.INTER_NEAREST)
        plane = np.atleast_3d(cv2.resize(samples, SIZE, interpolation=cv2.INTER_AREA))[..., 0]
        plane = plane.astype(np.float32)
        detail = plane - cv2.blur(plane, (AROUND, AROUND))
        detail /= cv2.blur(np.abs(detail), (AROUND, AROUND)) + 1e-6
        return cv2.add(CONTRAST * detail, (128,), dtype=cv2.CV_8U)


def motion_between(before: Glimpse, now: Glimpse) -> np.ndarray | None:
    """The 3x3 matrix from a place under the earlier frame to the same ground under this one, if that can be told."""
    if before.view.grid != now.view.grid or bool(before.view.metres_per_pixel) != bool(now.view.metres_per_pixel):
        return None
    if before.place and now.place and before.place.epoch == now.place.epoch:
        return _by_odometry(before.place, now.place)
    return _by_picture(before, now)


def _by_odometry(before: Place, now: Place) -> np.ndarray:
    turn = cmath.rect(1, math.radians(before.heading_deg - now.heading_deg))
    return _matrix(turn, complex(before.x - now.x, before.y - now.y) * cmath.rect(1, -math.radians(now.heading_deg)))


def _by_picture(before: Glimpse, now: Glimpse) -> np.ndarray | None:
    places = _places_of(_SPOTS, before.view)
    # First where they would be if only the tilt and the height had changed.
    motion = _by_spots(before, now, places, expected=now.view.in_picture(places) * SIZE - 0.5)
    if motion is not None:
        return motion
    # The ground may have shifted further than a spot is looked for.
    shift, _ = cv2.phaseCorrelate(*(glimpse.picture.astype(np.float32) - 128 for glimpse in (before, now)))
    return _by_spots(before, now, places, expected=_SPOTS + shift)


def _by_spots(before: Glimpse, now: Glimpse, places: np.ndarray, *, expected: np.ndarray) -> np.ndarray | None:
    """`places` has the ground at each spot of the earlier frame."""
    found, matched, unlike = cv2.calcOpticalFlowPyrLK(
        before.picture,
        now.picture,
        _SPOTS,
        np.ascontiguousarray(expected, np.float32),
        winSize=(WINDOW, WINDOW),
        maxLevel=LEVELS,
        criteria=_ENOUGH,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    moved = _places_of(found, now.view)
    known = (matched[:, 0] > 0) & (unlike[:, 0] < MOST_UNLIKE) & np.isfinite(places[:, 0] + moved[:, 0])
    if np.count_nonzero(known) < LEAST_AGREEING:
        return None
    cell = now.view.grid.zoom * (now.view.metres_per_pixel or 1)
    places, moved = places[known], moved[known]
    _, agreeing = cv2.estimateAffinePartial2D(
        places, moved, ransacReprojThreshold=AGREEMENT * cell, maxIters=100, refineIters=0
    )
    if np.count_nonzero(agreeing) < LEAST_AGREEING:
        return None
    chosen = agreeing[:, 0] > 0
    return _best_fit(places[chosen].view(np.complex64), moved[chosen].view(np.complex64))


def _best_fit(places: np.ndarray, moved: np.ndarray) -> np.ndarray:
    """The turn, zoom and shift with the least squared error. Places are complex numbers."""
    middle, moved_middle = complex(places.sum()) / len(places), complex(moved.sum()) / len(places)
    centred = places - middle
    turn = complex(np.vdot(centred, moved - moved_middle) / np.vdot(centred, centred))
    return _matrix(turn, moved_middle - turn * middle)


def _matrix(turn: complex, shift: complex) -> np.ndarray:
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]])


def _places_of(dots: np.ndarray, view: View) -> np.ndarray:
    """The ground at Nx2 places in the small picture; nan outside it."""
    columns, rows = view.grid.size
    cells = ((dots[None] + 0.5) * (columns / SIZE[0], rows / SIZE[1]) - 0.5).astype(np.float32)
    return cv2.merge(
        [cv2.remap(plane, cells, None, cv2.INTER_LINEAR, borderValue=(math.nan,)) for plane in view.places]
    )[0]
