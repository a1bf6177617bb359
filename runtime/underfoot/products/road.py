"""One road's centre line, kept from frame to frame."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from underfoot.kernels.ground import follow_strip

LEAST_LENGTH = 16  # cells
MOST_DRIFT = 6  # cells between where the road should be and where it is found


@dataclass(frozen=True, slots=True)
class Road:
    line: np.ndarray  # x and y in pixels; it keeps its direction for as long as it is tracked
    heading_deg: float  # near the picture's middle: 0 is up, and positive is to the left
    frames: int  # for how many it has been tracked


class RoadTracker:
    def __init__(self) -> None:
        self._line: np.ndarray | None = None
        self._direction, self._frames = np.array([0.0, -1.0]), 0

    def __call__(self, road: np.ndarray, shift: np.ndarray | None, zoom: float) -> Road | None:
        """`road` is 1 on any road; `shift` is how far the ground has moved since the last call, if that is known."""
        middle = (np.array(road.shape[::-1]) - 1) / 2
        before, self._line = self._line, None
        if not road.any():
            return None
        places = cv2.findNonZero(road).reshape(-1, 2).astype(np.float32)
        seed = None
        if before is not None and shift is not None:
            expected = (before + shift)[np.linalg.norm(before + shift - middle, axis=1).argmin()]
            nearest = places[np.square(places - expected).sum(1).argmin()]
            seed = nearest if np.linalg.norm(nearest - expected) <= MOST_DRIFT else None
        if seed is None:
            self._direction, self._frames = np.array([0.0, -1.0]), 0
            _, pieces, boxes, _ = cv2.connectedComponentsWithStats(road)
            longest = 1 + np.hypot(boxes[1:, cv2.CC_STAT_WIDTH], boxes[1:, cv2.CC_STAT_HEIGHT]).argmax()
            places = np.argwhere(pieces == longest)[:, ::-1].astype(np.float32)
            # Where it is widest, so as to start on the road and not on a drive that leads off it.
            widths = cv2.distanceTransform(np.pad(road, 1), cv2.DIST_L2, 3)[1:-1, 1:-1][pieces == longest]
            seed = places[(widths - 0.02 * np.linalg.norm(places - middle, axis=1)).argmax()]
            near = places[np.square(places - seed).sum(1) < (max(road.shape) / 4) ** 2]
            self._face(near)
        line = np.concatenate([_ahead(road, seed, -self._direction)[::-1], _ahead(road, seed, self._direction)[1:]])
        if len(line) < LEAST_LENGTH:
            return None
        self._face(line[np.argsort(np.square(line - seed).sum(1))[: 2 * LEAST_LENGTH]])
        self._line, self._frames = line, self._frames + 1
        heading = math.degrees(math.atan2(-self._direction[0], -self._direction[1]))
        return Road((cv2.approxPolyDP(line.astype(np.float32), 1, False)[:, 0] + 0.5) * zoom, heading, self._frames)

    def _face(self, places: np.ndarray) -> None:
        """Along these places, the way nearer to the direction so far."""
        centred = places - places.mean(0)
        axis = np.linalg.eigh(centred.T @ centred)[1][:, 1]
        self._direction = axis if axis @ self._direction >= 0 else -axis


def _ahead(road: np.ndarray, seed: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """The centre line from the seed on."""
    length, half = round(math.hypot(*road.shape)), max(road.shape) // 2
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
