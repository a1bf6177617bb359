"""Endless views of a dataset's frames. View number n is the same on every run."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from underfoot import UnderfootError
from underfoot.classes import UNKNOWN, find_label
from underfoot.model.intake import Radiometric
from underfoot.sim import Drive
from underfoot_export.data.dataset import Dataset

from . import above, camera, collage, light, props
from .barriers import add_barrier
from .carpets import carpet, level_patch
from .library import Library
from .people import add_person
from .roles import OBSTACLE_NAMES, PERSON_NAMES, PUDDLE_NAMES, first_hazard, labels_of_names, movers, with_role
from .scene import Scene
from .strangers import maybe_in_false_colour, read_picture, stranger

STRANGERS = 0.05  # of the views
STRANGERS_FROM_ABOVE = 0.18  # where the user has such pictures, since those differ more from each other
REAL_STRANGERS = 0.4  # of those, where the user has such pictures
# The chance of each in a view that roams.
PITCHED = 0.12
CARPET = 0.08  # in place of the whole scene
RECARPETED = 0.05  # in place of its own ground and water
CALM = 0.4  # so small a net has to see ordinary pictures too
BARRIER = 0.25
FIGURE = 0.2
DRAWN_PERSON = 0.1
FEW_PIXELS = 0.3  # or sharpness would tell one dataset from another, and so give away its usual classes
CALM_STRENGTH = 0.4
CARPET_TRIES = 5
ANOTHER_PERSON = 0.8  # in a view from above
SCATTERED = 3  # how much more often a rare thing is pasted from above, where it is small
STEP = 16  # pixels of a view between the places that are traced back to its frame
SIMULATED_DRIVES = 40
# It adds to a scene before the camera sees it, and says whether that made it unfamiliar.
Staging = Callable[[Scene, np.random.Generator], bool]

_TRACED = np.s_[STEP // 2 :: STEP, STEP // 2 :: STEP]
_rendering = threading.Lock()


@dataclass(frozen=True, kw_only=True)
class Augmented:
    """One view of a frame."""

    pixels: np.ndarray  # BGR
    labels: np.ndarray
    strange: bool
    scene: int | None  # the frame that it was cut from, unless it is simulated
    places: np.ndarray  # on a coarse grid over the view: x and y in that frame, from -1 to 1
    untouched: np.ndarray  # on that grid: whether the view still shows that frame there


def cells_size(dataset: Dataset, upright: bool) -> tuple[int, int]:
    """The working size. Ground ahead is foreshortened, and needs few rows; from above, it has detail both ways."""
    if upright:
        return 256, 128
    has_people = labels_of_names(PERSON_NAMES, dataset.table.classes)  # who are a few pixels across
    return dataset.working_size(384 * 320 if has_people else 256 * 256, steps=(128, 32))


class Views:
    """A maker of views."""

    def __init__(
        self,
        library: Library,
        *,
        seed: int,
        simulated: float = 0,
        roaming: bool = False,
        unfamiliar: Sequence[Path] = (),
    ) -> None:
        """Views that are `roaming` stray to other vehicles' cameras, other light and what else may stand in the way.

        `unfamiliar` are pictures that the model should call so.
        """
        dataset = library.dataset
        upright = library.upright
        self.library = library
        self._size = library.view_size
        self._upright = upright
        self._seed = seed
        self._simulated = simulated
        self._roaming = roaming and upright
        self.unfamiliar = unfamiliar
        self._classes = dataset.table.classes
        self._ground = with_role(self._classes, "drivable")
        self._level = self._ground | np.isin(np.arange(256), labels_of_names(PUDDLE_NAMES, self._classes))
        self._sky = with_role(self._classes, "sky")
        self._thermal = bool(dataset.intake and dataset.intake.kind == "thermal")
        in_degrees = bool(dataset.intake and isinstance(dataset.intake.mapping, Radiometric))
        # From above or in degrees, a level says much about the ground, and a frame may hold nothing to compare it with.
        self._recolouring = 1 if upright and not in_degrees else 0.2
        self._stretching = dataset.intake if self._thermal and not (upright or in_degrees) else None
        self._has_movers = bool(movers(self._classes))
        x, y = np.meshgrid(*(np.arange((STEP - 1) / 2, side, STEP) for side in self._size))
        self._grid = np.dstack([x, y, np.ones_like(x)])
        self._figures = library.figures() if self._roaming else []
        people = labels_of_names(PERSON_NAMES, self._classes) if not upright and library.labelled == 1 else []
        self._people = next((pieces for pieces in library.rare_pieces if pieces[0].label in people), None)
        self._drives = self._simulated_scenes() if simulated else []

    def view(
        self, number: int, strangers: float = 0, *, strength: float = 1, staging: Staging | None = None
    ) -> Augmented:
        """A view. `strangers` is the chance of an unfamiliar scene; `strength`, up to 1, is how far views stray."""
        rng = np.random.default_rng([self._seed, number])
        index, source, matrix = self._choose(rng)
        scene = camera.framed(source, matrix, self._size)
        pixels, labels = scene
        before = pixels[_TRACED].copy()
        strange = rng.random() < strangers
        standing = strength * self.library.labelled
        if (self._roaming or not self._upright) and rng.random() < CALM:
            strength *= CALM_STRENGTH
        if strange:
            pixels = self._stranger(rng)
            labels[:] = UNKNOWN
        else:
            if self._roaming:
                self._lay_carpet(scene, rng)
            self._rearrange(scene, strength, rng)
            if self._people and self._is_own(index):
                while rng.random() < ANOTHER_PERSON:
                    above.add_person(scene, self._people[rng.integers(len(self._people))], rng)
            if self._roaming:
                self._add_standing(scene, standing, rng)
            strange = staging is not None and staging(scene, rng)
        untouched = (pixels[_TRACED] == before).all(2) & (index is not None and not strange)
        traced = self._grid @ matrix.T
        places = (traced[..., :2] / traced[..., 2:] + 0.5) / source.labels.shape[::-1] * 2 - 1

        if self._roaming and not strange and not self._thermal:
            light.relight(scene, strength, rng, ground=self._ground)
        if self._roaming and source.labels.shape[1] >= self._size[0] and rng.random() < FEW_PIXELS:
            pixels = camera.through_few_pixels(pixels, rng)
        recolouring = self._recolouring * strength * rng.uniform(0.2, 1.2)
        if self._stretching:
            pixels = above.rewarmed(pixels, strength, rng, intake=self._stretching)
        else:
            pixels = camera.recoloured(pixels, recolouring / 2 if strange else recolouring, rng)
        if rng.random() < strength:
            pixels = camera.degraded(pixels, rng)
        return Augmented(pixels=pixels, labels=labels, strange=strange, scene=index, places=places, untouched=untouched)

    def _choose(self, rng: np.random.Generator) -> tuple[int | None, Scene, np.ndarray]:
        """A frame's index and its scene, or else a simulated scene, and a framing of that."""
        index = None if rng.random() < self._simulated else self.library.choose(rng)
        scene = self._drives[rng.integers(len(self._drives))] if index is None else self.library.scenes[index]
        if self._roaming and rng.random() < PITCHED:
            return index, scene, camera.pitched_framing(scene, self._size, rng, ground=self._ground)
        if self._upright:
            return index, scene, camera.framing(scene, self._size, rng)
        return index, scene, above.framing(scene, self._size, rng, descending=self._has_movers)

    def _stranger(self, rng: np.random.Generator) -> np.ndarray:
        if not self.unfamiliar or rng.random() >= REAL_STRANGERS:
            if not self._upright:
                return above.stranger(self._own_scene(rng), rng)
            return stranger(lambda: self._scene(rng), rng, ground=self._ground, sky=self._sky, thermal=self._thermal)
        path = self.unfamiliar[int(rng.integers(len(self.unfamiliar)))]
        frame = read_picture(path, self.library.dataset.band)
        scene = self.library.scene_of(frame, np.zeros(frame.shape[:2], np.uint8))
        view = camera.framed(scene, camera.framing(scene, self._size, rng), self._size).pixels
        return maybe_in_false_colour(view, rng) if self._upright else above.through_any_sensor(view, rng)

    def _scene(self, rng: np.random.Generator) -> Scene:
        _, scene, matrix = self._choose(rng)
        return camera.framed(scene, matrix, self._size)

    def _is_own(self, index: int | None) -> bool:
        """Whether a frame is of the first dataset. Another's may be from any height, or from a simulator."""
        samples = self.library.dataset.samples
        return index is not None and samples[index].origin == samples[0].origin

    def _own_scene(self, rng: np.random.Generator) -> Scene:
        while True:
            index, scene, matrix = self._choose(rng)
            if self._is_own(index):
                return camera.framed(scene, matrix, self._size)

    def _lay_carpet(self, scene: Scene, rng: np.random.Generator) -> None:
        draw = rng.random()
        if draw >= CARPET + RECARPETED:
            return
        for _ in range(CARPET_TRIES):
            if patch := level_patch(self.library.scenes[self.library.choose(rng)], rng, level=self._level):
                where = self._level[scene.labels] | (draw < CARPET)
                collage.lay_over(scene, carpet(patch, self._size, rng), where)
                return

    def _rearrange(self, scene: Scene, strength: float, rng: np.random.Generator) -> None:
        labelled = self.library.labelled  # what is pasted in is labelled all over, and would drown a few strokes
        pasting = 0.15 * strength if labelled == 1 else 0
        if rng.random() < 0.35 * strength:
            collage.splice(scene, self._scene(rng), rng)
        if rng.random() < pasting:
            collage.transplant(scene, self._scene(rng), rng)
        if rng.random() < 0.1 * strength and self._ground.any() and not self._roaming:
            light.add_shade(scene, rng, ground=self._ground)
        for pieces in self.library.rare_pieces:
            if self._upright:
                if rng.random() < pasting:
                    collage.paste(scene, pieces[rng.integers(len(pieces))], rng, ground=self._ground)
            elif self._has_movers and pieces is not self._people:  # `view` adds people in another way
                while rng.random() < SCATTERED * pasting:
                    collage.scatter(scene, pieces[rng.integers(len(pieces))], rng)
        if not self._upright:
            return
        for names, add in ((PUDDLE_NAMES, props.add_puddle), (OBSTACLE_NAMES, props.add_obstacle)):
            labels = labels_of_names(names, self._classes)
            while labels and rng.random() < 0.15 * strength * labelled:
                add(scene, min(labels), rng, ground=self._ground)

    def _add_standing(self, scene: Scene, strength: float, rng: np.random.Generator) -> None:
        obstacle = first_hazard(self._classes, OBSTACLE_NAMES)
        person = first_hazard(self._classes, (*PERSON_NAMES, *OBSTACLE_NAMES))
        while obstacle is not None and rng.random() < BARRIER * strength:
            add_barrier(scene, obstacle, rng, ground=self._ground)
        while self._figures and rng.random() < FIGURE * strength:
            collage.stand(scene, self._figures[rng.integers(len(self._figures))], rng, ground=self._ground)
        while person is not None and rng.random() < DRAWN_PERSON * strength:
            if spot := collage.random_spot(self._ground[scene.labels[::4, ::4]], rng):
                add_person(scene, person, rng, spot=spot)

    def _simulated_scenes(self) -> list[Scene]:
        label_by_id = np.full(256, UNKNOWN, np.uint8)
        for id_, entry in Drive.classes.items():
            label = find_label(entry.name, self._classes)
            if label is not None:
                label_by_id[id_] = label
        if not self._upright or (label_by_id == UNKNOWN).all():
            names = ", ".join(entry.name for entry in Drive.classes.values())
            raise UnderfootError(f"--simulated needs a view ahead, and a class that is one of {names}; leave it out")
        with _rendering:  # so that parts on other threads wait for these frames, and do not render them too
            drives = _simulated_drives()
        return [self.library.scene_of(frame, label_by_id[ids]) for frame, ids in drives]


@cache
def _simulated_drives() -> list[tuple[np.ndarray, np.ndarray]]:
    return [Drive(seed=1_000_000 + number).render(0) for number in range(SIMULATED_DRIVES)]
