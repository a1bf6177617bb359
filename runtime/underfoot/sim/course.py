"""A course to drive: a winding trail over flat grass, with things in the way. x runs along it, and y to the left."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

Kind = Literal["rock", "post", "wall", "water", "tree", "ditch", "branch"]
LENGTH_M = 100.0
FIRST_HAZARD_M = 14.0
HAZARDS_APART_M = (11.0, 15.0)
LEAST_GAP_M = 1.7  # of the trail, that is left beside a hazard
TREES_APART_M = 2.0
VEHICLE_HEIGHT_M = 1.1
# The least and the most of each kind's length, width and height.
_SIZES: dict[Kind, tuple[tuple[float, float, float], tuple[float, float, float]]] = {
    "rock": ((0.5, 0.5, 0.35), (0.9, 0.9, 0.6)),
    "post": ((0.2, 0.2, 1.0), (0.25, 0.25, 1.6)),
    "wall": ((0.3, 1.5, 0.8), (0.4, 2.5, 1.4)),
    "water": ((1.8, 1.2, 0.0), (3.0, 2.0, 0.0)),
}


@dataclass(frozen=True, kw_only=True)
class Thing:
    """A rock, water or a tree is round from above. The others are boxes along the course's axes."""

    kind: Kind
    x: float
    y: float
    size: tuple[float, float, float]  # along x, along y and up
    look: float | None  # from 0 to 1; None has the trail's own colour
    bottom: float = 0.0  # above the ground

    @property
    def is_box(self) -> bool:
        return self.kind not in ("rock", "water", "tree")

    def covers(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        along = 2 * np.abs(x - self.x) / self.size[0]
        across = 2 * np.abs(y - self.y) / self.size[1]
        inside: np.ndarray = (np.maximum(along, across) if self.is_box else np.hypot(along, across)) <= 1
        return inside


class Course:
    """One for each seed. Each hazard reaches the trail's middle, or so near it that a vehicle there would hit it."""

    def __init__(self, seed: int = 0) -> None:
        rng = np.random.default_rng([seed, 1])
        self.seed = seed
        self.half_width = rng.uniform(1.7, 2.1)
        self._phases = rng.uniform(0, 2 * np.pi, 2)
        self.hazards = self._hazards(rng)
        self.trees = self._trees(rng)
        self.ramp = (math.inf, 0.0)  # from this x on, the ground rises by this many degrees

    def middle(self, x: np.ndarray | float) -> np.ndarray:
        """The y of the trail's middle."""
        return 3.5 * np.sin(x / 13 + self._phases[0]) + 0.8 * np.sin(x / 5.3 + self._phases[1])

    def height(self, x: float) -> float:
        start, degrees = self.ramp
        return max(x - start, 0) * math.tan(math.radians(degrees))

    def heading(self, x: float) -> float:
        return math.atan2(self.middle(x + 0.05) - self.middle(x - 0.05), 0.1)

    def thing_at(self, x: np.ndarray, y: np.ndarray) -> Thing | None:
        """What any of these points lies in. They must be close together."""
        near = (thing for thing in (*self.hazards, *self.trees) if abs(thing.x - x[0]) < 4)
        return next((thing for thing in near if thing.bottom < VEHICLE_HEIGHT_M and thing.covers(x, y).any()), None)

    def _hazards(self, rng: np.random.Generator) -> list[Thing]:
        kinds = rng.permutation(list(_SIZES)).tolist()
        hazards: list[Thing] = []
        x = FIRST_HAZARD_M
        while x < LENGTH_M - 3:
            kind = kinds[len(hazards) % len(kinds)]
            length, width, height = rng.uniform(*_SIZES[kind]).tolist()
            edge = rng.uniform(LEAST_GAP_M - self.half_width, 0.3)  # from the middle
            y = float(self.middle(x)) + int(rng.choice((-1, 1))) * (edge + width / 2)
            hazards.append(Thing(kind=kind, x=x, y=y, size=(length, width, height), look=rng.random()))
            x += rng.uniform(*HAZARDS_APART_M)
        return hazards

    def _trees(self, rng: np.random.Generator) -> list[Thing]:
        trees = []
        for number, x in enumerate(np.arange(-20, LENGTH_M + 50, TREES_APART_M).tolist()):
            y = float(self.middle(x)) + (-1) ** number * rng.uniform(8, 20)
            height = rng.uniform(4, 8)
            trees.append(Thing(kind="tree", x=x, y=y, size=(height / 2, height / 2, height), look=rng.random()))
        return trees
