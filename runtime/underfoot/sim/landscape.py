"""The simulated flight's land through a thermal camera at any height and tilt, with people on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from underfoot.classes import TerrainClass
from underfoot.images.samples import COUNTS_PER_KELVIN, ZERO_CELSIUS

from . import flight
from .noise import fractal

CLASSES = {
    0: TerrainClass("open_ground", "#c8dc96", "landable"),
    1: TerrainClass("building", "#dc3c3c"),
    2: TerrainClass("water", "#3264dc"),
    3: TerrainClass("trees", "#1e6e32"),
    4: TerrainClass("road", "#787878"),
    5: TerrainClass("person", "#ff28dc"),
}
OPEN_GROUND, BUILDING, WATER, TREES, ROAD, PERSON = CLASSES

SIZE = (640, 512)
FOCAL_LENGTH = 760.0  # pixels
METRES_PER_PIXEL = 0.35  # of the land's map
GRAIN_SIDE = 256
GRAINS = ((0.08, 0.3), (0.011, 0.15))  # metres to a pixel and kelvin: the detail that the map is too coarse for
ROUGHNESS = np.array([1, 0.4, 0, 1, 0.6], np.float32)  # of each class, as a share of that grain
CROWNS = 70  # of trees, on one tile of the grain
CROWN_METRES = 0.12  # to a pixel of that tile
CROWN_KELVIN = 5.0  # from a crown to the gap beside it
NOISE_KELVIN = 0.05
PERSON_RADIUS_M = 0.35
_TURN = np.linspace(0, 2 * np.pi, 16, endpoint=False)


@dataclass(frozen=True, kw_only=True)
class Viewpoint:
    """An aircraft whose camera looks along its own down axis, with its nose at the top of the picture."""

    x: float  # metres on the land, with y to the left of x
    y: float
    height: float
    heading_deg: float = 0.0  # from x towards y
    pitch_deg: float = 0.0  # nose down
    roll_deg: float = 0.0  # right side down

    def turn(self) -> np.ndarray:
        """The matrix from the aircraft's ahead, left and up to the land's axes."""
        roll, pitch, heading = np.diag(np.radians([self.roll_deg, self.pitch_deg, self.heading_deg]))
        return np.asarray(cv2.Rodrigues(heading)[0] @ cv2.Rodrigues(pitch)[0] @ cv2.Rodrigues(roll)[0])

    def to_land(self) -> np.ndarray:
        """The matrix from a frame's pixels to metres on the land."""
        width, height = SIZE
        rays = np.array([[0, -1, (height - 1) / 2], [-1, 0, (width - 1) / 2], [0, 0, -FOCAL_LENGTH]])
        return np.array([[self.height, 0, -self.x], [0, self.height, -self.y], [0, 0, -1]]) @ self.turn() @ rays


class Landscape:
    """One land for each seed. It is flat, and repeats."""

    classes = CLASSES

    def __init__(self, seed: int = 0) -> None:
        land = flight.Flight(seed)
        self._rng = np.random.default_rng([seed, 1])
        self._celsius = land.celsius
        self._labels = np.where(land.streets, np.uint8(ROAD), land.labels)
        self._grain = fractal(self._rng, GRAIN_SIDE, GRAIN_SIDE, slope=2.2, longest=60).astype(np.float32)
        self._crowns = _crowns(self._rng)
        self._noise = NOISE_KELVIN * self._rng.standard_normal((2 * SIZE[1], SIZE[0]), np.float32)
        self._person_celsius = float(np.median(self._celsius[self._labels == OPEN_GROUND])) + self._rng.uniform(4, 10)

    @cached_property
    def room_m(self) -> np.ndarray:
        """For each pixel of the map, the radius of open ground around it."""
        reach = flight.STREET_SPACING  # no open ground is wider
        is_open = np.pad(self._labels == OPEN_GROUND, reach, "wrap").view(np.uint8)
        pixels = cv2.distanceTransform(is_open, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[reach:-reach, reach:-reach]
        return METRES_PER_PIXEL * np.maximum(pixels - 0.5, 0)

    def label_at(self, x: float, y: float) -> int:
        return int(self._labels[_pixel_at(x, y)])

    def room_at(self, x: float, y: float) -> float:
        return float(self.room_m[_pixel_at(x, y)])

    def render(self, viewpoint: Viewpoint, people: Sequence[tuple[float, float]] = ()) -> tuple[np.ndarray, np.ndarray]:
        """The uint16 frame, in hundredths of a kelvin, and its label ids. `people` are places on the land."""
        to_land = viewpoint.to_land()
        labels = _seen(self._labels, to_land, METRES_PER_PIXEL, cv2.INTER_NEAREST)
        celsius = _seen(self._celsius, to_land, METRES_PER_PIXEL)
        metres_per_pixel = viewpoint.height / FOCAL_LENGTH
        for metres, kelvin in GRAINS:
            if metres_per_pixel < 3 * metres:  # from higher up it would only flicker
                celsius += kelvin * ROUGHNESS[labels] * _seen(self._grain, to_land, metres)
        if (in_wood := labels == TREES).any():
            celsius += in_wood * _seen(self._crowns, to_land, CROWN_METRES)
        for place in people:
            self._draw_person(celsius, labels, np.linalg.inv(to_land), place)
        first_row = self._rng.integers(SIZE[1])
        celsius = cv2.GaussianBlur(celsius, (3, 3), 0) + self._noise[first_row : first_row + SIZE[1]]
        return ((celsius + ZERO_CELSIUS) * COUNTS_PER_KELVIN).astype(np.uint16), labels

    def _draw_person(
        self, celsius: np.ndarray, labels: np.ndarray, to_frame: np.ndarray, place: tuple[float, float]
    ) -> None:
        facing = math.atan2(*place) + sum(place)
        shoulders = PERSON_RADIUS_M * (np.cos(_TURN) + 0.65j * np.sin(_TURN)) * np.exp(1j * facing)
        for outline, warmth in ((shoulders, 0), (0.4 * shoulders, 2)):  # and the head
            corners = to_frame @ [place[0] + outline.real, place[1] + outline.imag, np.ones(len(outline))]
            if (corners[2] > 0).all():  # in front of the camera
                pixels = (corners[:2] / corners[2]).T.clip(-9999, 9999).round().astype(np.int32)
                cv2.fillConvexPoly(celsius, pixels, self._person_celsius + warmth)
                cv2.fillConvexPoly(labels, pixels, PERSON)


def _pixel_at(x: float, y: float) -> tuple[int, int]:
    return round(y / METRES_PER_PIXEL) % flight.WORLD, round(x / METRES_PER_PIXEL) % flight.WORLD


def _crowns(rng: np.random.Generator) -> np.ndarray:
    """A repeating tile of round crowns with cool gaps between them, in kelvin."""
    no_trunk = np.ones((GRAIN_SIDE, GRAIN_SIDE), np.uint8)
    no_trunk[tuple(rng.integers(GRAIN_SIDE, size=(2, CROWNS)))] = 0
    distances = cv2.distanceTransform(np.tile(no_trunk, (3, 3)), cv2.DIST_L2, 5)
    middle = distances[GRAIN_SIDE : 2 * GRAIN_SIDE, GRAIN_SIDE : 2 * GRAIN_SIDE]
    gaps = (middle / np.quantile(middle, 0.8)).clip(0, 1) ** 4
    return CROWN_KELVIN * (gaps.mean() - gaps)


def _seen(plane: np.ndarray, to_land: np.ndarray, metres: float, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    """A repeating plane with so many metres to a pixel, as the camera sees it."""
    to_plane = np.diag([1 / metres, 1 / metres, 1]) @ to_land
    middle = to_plane @ (SIZE[0] / 2, SIZE[1] / 2, 1)
    to_plane[:2] -= np.outer(middle[:2] / middle[2] // len(plane) * len(plane), to_plane[2])  # OpenCV counts in 16 bits
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(plane, to_plane, SIZE, flags=flags, borderMode=cv2.BORDER_WRAP)
