"""One road's centre line, kept from frame to frame."""

import math
from functools import lru_cache

import cv2
import numpy as np

from underfoot.kernels.ground import follow_strip
from underfoot.kernels.sites import clearance

from .survey import Road

LEAST_LENGTH = 16  # cells
MOST_DRIFT = 6  # cells between where the road should be and where it is found


class RoadTracker:
    def __init__(self) -> None:
        follow_strip(np.zeros((2, 2), np.uint8), 0.0)  # compiles it, before the first road comes into view
        self.forget()

    def forget(self) -> None:
        self._line: np.ndarray | None = None
        self._direction = np.array([0.0, -1.0])
        self._frames = 0

    def __call__(self, road: np.ndarray, shift: np.ndarray | None, zoom: float) -> Road | None:
        """`road` is 1 on any road; `shift` is how far the ground has moved since the last call, if that is known."""
        last_line = self._line
        self._line = None
        if not road.any():
            return None
        seed = None
        if last_line is not None and shift is not None:
            seed = _seed_near(road, last_line + shift)
        if seed is None:
            seed = self._start_afresh(road)
        behind = _ahead(road, seed, -self._direction)[::-1]
        line = np.concatenate([behind, _ahead(road, seed, self._direction)[1:]])
        if len(line) < LEAST_LENGTH:
            return None
        nearest_first = np.argsort(_squared_distances(line, *seed))
        self._face(line[nearest_first[: 2 * LEAST_LENGTH]])
        self._line = line
        self._frames += 1
        corners = cv2.approxPolyDP(line.astype(np.float32), 1, closed=False)[:, 0]
        heading = math.degrees(math.atan2(-self._direction[0], -self._direction[1]))
        return Road(line=(corners + 0.5) * zoom, heading_deg=heading, frames=self._frames)

    def _start_afresh(self, road: np.ndarray) -> np.ndarray:
        """Faces along the longest road, and gives a place on it."""
        self.forget()
        outlines, _ = cv2.findContours(road, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        outline = max(outlines, key=lambda outline: math.hypot(*cv2.boundingRect(outline)[2:]))
        longest = cv2.fillPoly(np.zeros_like(road), [outline], (1,)) & road
        # Where it is widest, so as to start on the road and not on a drive that leads off it.
        widths = clearance(longest, 0.0, float(max(road.shape)))[:, : road.shape[1]]
        *_, seed = cv2.minMaxLoc(widths - _off_middle(road.shape), longest)
        around = cv2.circle(np.zeros_like(road), seed, max(road.shape) // 4, (1,), cv2.FILLED)
        self._face(cv2.findNonZero(longest & around))
        return np.array(seed, np.float32)

    def _face(self, places: np.ndarray) -> None:
        """Along these places, the way nearer to the direction so far."""
        axis = cv2.fitLine(places, cv2.DIST_L2, 0, 0.01, 0.01)[:2, 0].astype(float)
        self._direction = axis if axis @ self._direction >= 0 else -axis


@lru_cache(maxsize=4)
def _off_middle(shape: tuple[int, int]) -> np.ndarray:
    """What each cell's distance from the middle counts for, against a road's width."""
    rows, columns = np.indices(shape)
    return (0.02 * np.hypot(rows - (shape[0] - 1) / 2, columns - (shape[1] - 1) / 2)).astype(np.float32)


def _squared_distances(places: np.ndarray, x: float, y: float) -> np.ndarray:
    return np.square(places[:, 0] - x) + np.square(places[:, 1] - y)


def _seed_near(road: np.ndarray, expected_line: np.ndarray) -> np.ndarray | None:
    """A place on a road that lies where the last one should be now, if there is one."""
    rows, columns = road.shape
    places = cv2.findNonZero(road).reshape(-1, 2).astype(np.float32)
    expected = expected_line[_squared_distances(expected_line, (columns - 1) / 2, (rows - 1) / 2).argmin()].tolist()
    nearest = places[_squared_distances(places, *expected).argmin()]
    return nearest if math.dist(nearest, expected) <= MOST_DRIFT else None


def _ahead(road: np.ndarray, seed: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """The centre line from the seed on."""
    rows, columns = road.shape
    (x, y), (right, down) = seed.tolist(), direction.tolist()
    length = 2 + round(max(-x * right, (columns - x) * right) + max(-y * down, (rows - y) * down))  # to the last corner
    half = max(road.shape) // 2
    to_road = np.array([[right, -down, x + half * down], [down, right, y - half * right]])
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    strip = cv2.warpAffine(road, to_road, (length, 2 * half + 1), flags=flags, borderValue=(2,))
    middles = follow_strip(strip, float(half))
    if not len(middles) or middles[0, 0] > MOST_DRIFT:  # that is another road
        return middles[:0]
    # A junction widens the road to one side for a few cells.
    middles[:, 1] = cv2.medianBlur(np.ascontiguousarray(middles[:, 1:]), 5)[:, 0]
    return middles @ to_road[:, :2].T + to_road[:, 2]
