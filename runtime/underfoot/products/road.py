"""One road's centre line, kept from frame to frame."""

import math

import cv2
import numpy as np

from underfoot.kernels.ground import follow_strip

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
        nearest_first = np.argsort(np.square(line - seed).sum(1))
        self._face(line[nearest_first[: 2 * LEAST_LENGTH]])
        self._line = line
        self._frames += 1
        corners = cv2.approxPolyDP(line.astype(np.float32), 1, closed=False)[:, 0]
        heading = math.degrees(math.atan2(-self._direction[0], -self._direction[1]))
        return Road(line=(corners + 0.5) * zoom, heading_deg=heading, frames=self._frames)

    def _start_afresh(self, road: np.ndarray) -> np.ndarray:
        """Faces along the longest road, and gives a place on it."""
        self.forget()
        _, pieces, boxes, _ = cv2.connectedComponentsWithStats(road)
        longest = 1 + np.hypot(boxes[1:, cv2.CC_STAT_WIDTH], boxes[1:, cv2.CC_STAT_HEIGHT]).argmax()
        places = np.argwhere(pieces == longest)[:, ::-1].astype(np.float32)
        # Where it is widest, so as to start on the road and not on a drive that leads off it.
        widths = cv2.distanceTransform(np.pad(road, 1), cv2.DIST_L2, 3)[1:-1, 1:-1][pieces == longest]
        seed: np.ndarray = places[(widths - 0.02 * _from_middle(places, road)).argmax()]
        self._face(places[np.square(places - seed).sum(1) < (max(road.shape) / 4) ** 2])
        return seed

    def _face(self, places: np.ndarray) -> None:
        """Along these places, the way nearer to the direction so far."""
        centred = places - places.mean(0)
        axis = np.linalg.eigh(centred.T @ centred)[1][:, 1]
        self._direction = axis if axis @ self._direction >= 0 else -axis


def _from_middle(places: np.ndarray, road: np.ndarray) -> np.ndarray:
    middle = (np.array(road.shape[::-1]) - 1) / 2
    return np.linalg.norm(places - middle, axis=1)


def _seed_near(road: np.ndarray, expected_line: np.ndarray) -> np.ndarray | None:
    """A place on a road that lies where the last one should be now, if there is one."""
    places = cv2.findNonZero(road).reshape(-1, 2).astype(np.float32)
    expected = expected_line[_from_middle(expected_line, road).argmin()]
    nearest = places[np.square(places - expected).sum(1).argmin()]
    return nearest if np.linalg.norm(nearest - expected) <= MOST_DRIFT else None


def _ahead(road: np.ndarray, seed: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """The centre line from the seed on."""
    length = round(math.hypot(*road.shape))
    half = max(road.shape) // 2
    across = np.array([-direction[1], direction[0]])
    to_road = np.column_stack([direction, across, seed - half * across])
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    strip = cv2.warpAffine(road, to_road, (length, 2 * half + 1), flags=flags, borderValue=(2,))
    middles = follow_strip(strip, float(half))
    if not len(middles) or middles[0, 0] > MOST_DRIFT:  # that is another road
        return middles[:0]
    # A junction widens the road to one side for a few cells.
    middles[:, 1] = cv2.medianBlur(np.ascontiguousarray(middles[:, 1:]), 5)[:, 0]
    return middles @ to_road[:, :2].T + to_road[:, 2]
