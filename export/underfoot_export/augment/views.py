"""Endless views of a dataset's frames. View number n is the same on every run."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from underfoot import UnderfootError
from underfoot.classes import UNKNOWN, TerrainClass, find_label
from underfoot.model.intake import Radiometric
from underfoot.sim import Drive
from underfoot_export.data.dataset import Dataset

from . import camera, collage, props
from .scene import Scene
from .strangers import stranger

MOST_FRAMES = 1500  # held in memory, at under 1 MB each
RARE = 0.025  # a class with a smaller share of the pixels is pasted into other scenes
STRANGERS = 0.05  # of upright views; from above, no kind of scene can be ruled out beforehand
STEP = 16  # pixels of a view between the places that are traced back to its frame
SIMULATED_DRIVES = 40
OBSTACLE_NAMES = ("obstacle", "obstacles")
PUDDLE_NAMES = ("puddle", "puddles", "water")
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
    scene: int  # the frame that it was cut from
    places: np.ndarray  # on a coarse grid over the view: x and y in that frame, from -1 to 1
    untouched: np.ndarray  # on that grid: whether the view still shows that frame there


def cells_size(dataset: Dataset, upright: bool) -> tuple[int, int]:
    """The working size. Ground ahead is foreshortened, and needs few rows; from above, it has detail both ways."""
    return (256, 128) if upright else dataset.working_size(256 * 256, steps=(128, 32))


class Views:
    """A maker of views. They are twice the working size, so that the extractor's own shrinking is part of training."""

    def __init__(
        self,
        dataset: Dataset,
        size: tuple[int, int],
        *,
        upright: bool,
        seed: int,
        simulated: float = 0,
        shares: np.ndarray | None = None,
    ) -> None:
        """`shares` are the classes' in the whole dataset, where this is only a part of it."""
        self._size = 2 * size[0], 2 * size[1]
        self._upright = upright
        self._seed = seed
        self._simulated = simulated
        self._classes = dataset.table.classes
        self._ground = with_role(self._classes, "drivable")
        self._sky = with_role(self._classes, "sky")
        self._thermal = bool(dataset.intake and dataset.intake.kind == "thermal")
        in_degrees = bool(dataset.intake and isinstance(dataset.intake.mapping, Radiometric))
        # From above or in degrees, a level says much about the ground, and a frame may hold nothing to compare it with.
        self._recolouring = 1 if upright and not in_degrees else 0.2
        x, y = np.meshgrid(*(np.arange((STEP - 1) / 2, side, STEP) for side in self._size))
        self._grid = np.dstack([x, y, np.ones_like(x)])

        if shares is None:
            frames = dataset.thinned(MOST_FRAMES).frames("Reading")
        else:  # parts are read side by side, behind one progress bar
            frames = map(dataset.read, dataset.samples)
        self.scenes = [self._stored(frame, labels) for frame, labels in frames]
        classes = len(self._classes)
        counts = np.array([np.bincount(scene.labels.ravel(), minlength=256)[:classes] for scene in self.scenes])
        if shares is None:
            dataset.require_examples(counts.sum(0))
            shares = counts.sum(0) / counts.sum()
        self.shares = shares
        # What is pasted in is labelled all over, and would drown a few strokes.
        self._labelled = counts.sum() / sum(scene.labels.size for scene in self.scenes) if dataset.has_strokes else 1

        rare = np.flatnonzero(shares < RARE).tolist()
        rare_in_frame = (counts[:, rare] > 0.002 * counts.sum(1, keepdims=True)).sum(1)
        weights = 1 + 1.5 * rare_in_frame  # frames that hold a rare class come up more often
        self._cumulative = np.cumsum(weights) / weights.sum()
        self._pieces = self._pieces_by_class(rare)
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
        if strange:
            pixels = stranger(lambda: self._scene(rng), rng, ground=self._ground, sky=self._sky, thermal=self._thermal)
            labels[:] = UNKNOWN
        else:
            self._rearrange(scene, strength, rng)
            strange = staging is not None and staging(scene, rng)
        untouched = (pixels[_TRACED] == before).all(2)
        if strange or source is not self.scenes[index]:
            untouched[:] = False
        places = (self._grid @ matrix.T + 0.5) / source.labels.shape[::-1] * 2 - 1

        recolouring = self._recolouring * strength * rng.uniform(0.2, 1.2)
        pixels = camera.recoloured(pixels, recolouring / 2 if strange else recolouring, rng)
        if rng.random() < strength:
            pixels = camera.degraded(pixels, rng)
        return Augmented(pixels=pixels, labels=labels, strange=strange, scene=index, places=places, untouched=untouched)

    def _choose(self, rng: np.random.Generator) -> tuple[int, Scene, np.ndarray]:
        """A frame's index, its scene or else a simulated one, and a framing of that."""
        index = min(int(np.searchsorted(self._cumulative, rng.random())), len(self.scenes) - 1)
        scene = self.scenes[index]
        if rng.random() < self._simulated:
            scene = self._drives[rng.integers(len(self._drives))]
        return index, scene, camera.framing(scene, self._size, rng, upright=self._upright)

    def _scene(self, rng: np.random.Generator) -> Scene:
        _, scene, matrix = self._choose(rng)
        return camera.framed(scene, matrix, self._size)

    def _rearrange(self, scene: Scene, strength: float, rng: np.random.Generator) -> None:
        pasting = 0.15 * strength if self._labelled == 1 else 0
        if rng.random() < 0.35 * strength:
            collage.splice(scene, self._scene(rng), rng)
        if rng.random() < pasting:
            collage.transplant(scene, self._scene(rng), rng)
        if rng.random() < 0.1 * strength and self._ground.any():
            props.add_shade(scene, rng, ground=self._ground)
        for pieces in self._pieces:
            if rng.random() < pasting:
                collage.paste(scene, pieces[rng.integers(len(pieces))], rng, ground=self._ground)
        if not self._upright:
            return
        for names, add in ((PUDDLE_NAMES, props.add_puddle), (OBSTACLE_NAMES, props.add_obstacle)):
            labels = labels_of_names(names, self._classes)
            while labels and rng.random() < 0.15 * strength * self._labelled:
                add(scene, min(labels), rng, ground=self._ground)

    def _pieces_by_class(self, rare: list[int]) -> list[list[collage.Piece]]:
        pieces = [piece for scene in self.scenes for piece in collage.cut_pieces(scene, rare)]
        groups = [[piece for piece in pieces if piece.label == label] for label in rare]
        return [group for group in groups if group]

    def _stored(self, frame: np.ndarray, labels: np.ndarray) -> Scene:
        """The scene that is kept of a frame: a little larger than a view, to leave room for cropping."""
        full_height, full_width = labels.shape
        width = min(full_width, self._size[0] * 5 // 4)
        height = min(full_height, self._size[1] * 5 // 4)
        if self._upright:  # keep the shape, so that a roll is a roll
            height = min(round(width * full_height / full_width), width)
        frame = cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA)
        frame = cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) if frame.ndim == 2 else frame[..., :3]
        return Scene(frame, cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT))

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
        return [self._stored(frame, label_by_id[ids]) for frame, ids in drives]


@cache
def _simulated_drives() -> list[tuple[np.ndarray, np.ndarray]]:
    return [Drive(seed=1_000_000 + number).render(0) for number in range(SIMULATED_DRIVES)]


def labels_of_names(names: Sequence[str], classes: Sequence[TerrainClass]) -> list[int]:
    """The labels of those of the names that are classes, in the names' order."""
    labels = [find_label(name, classes) for name in names]
    return [label for label in labels if label is not None]


def with_role(classes: Sequence[TerrainClass], role: str) -> np.ndarray:
    """A table from label to whether it has the role."""
    return np.isin(np.arange(256), [label for label, entry in enumerate(classes) if entry.role == role])
