"""What an empty trail lacks, drawn onto views of it, so that adapting a model does not make it forget them."""

from dataclasses import dataclass

import cv2
import numpy as np

from underfoot.classes import MAX_CLASSES, UNKNOWN, TerrainClass

from .collage import random_spot
from .people import add_person
from .props import add_obstacle, add_puddle
from .roles import OBSTACLE_NAMES, PERSON_NAMES, PUDDLE_NAMES, first_hazard, with_role
from .scene import Scene
from .surfaces import dry_ground, lay, open_water

DRAWN = MAX_CLASSES  # added to the label of what is drawn, to tell it from the user's own labels
# The chance of each in a view.
PERSON = 0.47
OBSTACLE = 0.3
PUDDLE = 0.05
OPEN_WATER = 0.16
DRY_GROUND = 0.1
FOG = 0.03
MARGIN = np.ones((3, 5), np.uint8)  # around what stands, since a leg is thinner than a cell
# What is where, while a view is being drawn on.
_OTHER, _GROUND, _WATER, _STANDING, _PERSON = range(5)
_IS_GROUND = np.arange(256) == _GROUND


@dataclass(frozen=True)
class Hazards:
    """A staging that draws each kind of hazard that the model has a class for."""

    classes: tuple[TerrainClass, ...]

    @property
    def water(self) -> int | None:
        return first_hazard(self.classes, PUDDLE_NAMES)

    def __call__(self, scene: Scene, rng: np.random.Generator) -> bool:
        """Draw on the scene, and say whether it is now unfamiliar."""
        view, labels = scene
        water = self.water
        obstacle = first_hazard(self.classes, OBSTACLE_NAMES)
        person = first_hazard(self.classes, (*PERSON_NAMES, *OBSTACLE_NAMES))
        horizon, drawn = self._ground(labels)
        canvas = Scene(view, drawn)
        top = int(np.clip(horizon + len(view) * rng.uniform(-0.1, 0.3), 0.2 * len(view), 0.8 * len(view)))
        if rng.random() < DRY_GROUND:  # unlabelled, or all that is unlike the user's ground would come to be water
            labels[lay(view, dry_ground(view, top, rng), rng)] = UNKNOWN
        elif water is not None and rng.random() < OPEN_WATER:
            drawn[lay(view, open_water(view, top, rng), rng)] = _WATER
        while water is not None and rng.random() < PUDDLE:
            add_puddle(canvas, _WATER, rng, ground=_IS_GROUND)
        while obstacle is not None and rng.random() < OBSTACLE:
            add_obstacle(canvas, _STANDING, rng, ground=_IS_GROUND)
        while person is not None and rng.random() < PERSON:
            if spot := random_spot(drawn[::4, ::4] == _GROUND, rng):
                add_person(canvas, _PERSON, rng, spot=spot)
        for kind, label in ((_WATER, water), (_STANDING, obstacle), (_PERSON, person)):
            if label is not None:
                labels[cv2.dilate((drawn == kind).view(np.uint8), MARGIN) > 0] = DRAWN + label
        if rng.random() >= FOG:
            return False
        _add_thick_fog(view, rng)
        labels[:] = UNKNOWN
        return True

    def _ground(self, labels: np.ndarray) -> tuple[int, np.ndarray]:
        """The horizon's row, and where things may stand. Strokes mark little, so what has no label counts."""
        drivable = with_role(self.classes, "drivable")[labels]
        middle = len(labels) // 2
        horizon = min(int(drivable.any(1).argmax()), middle) if drivable.any() else middle
        ground = np.where(drivable | (labels == UNKNOWN), np.uint8(_GROUND), np.uint8(_OTHER))
        ground[:horizon] = _OTHER
        return horizon, ground


def _add_thick_fog(view: np.ndarray, rng: np.random.Generator) -> None:
    """Add fog that is even, or thins a little towards the vehicle."""
    clear = rng.uniform(0.02, 0.22) * np.linspace(rng.uniform(0.2, 1), 1, len(view), dtype=np.float32)[:, None, None]
    view[:] = clear * view + (1 - clear) * np.float32(rng.uniform(140, 235))
