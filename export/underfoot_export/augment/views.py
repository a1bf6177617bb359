"""Endless views of a dataset's frames. View number n is the same on every run."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from underfoot import UnderfootError
from underfoot.classes import UNKNOWN, TerrainClass
from underfoot.model.intake import Radiometric
from underfoot.sim import Drive
from underfoot_export.data.dataset import Dataset

from . import camera, collage, props
from .strangers import Scene, stranger

MOST_FRAMES = 1500  # held in memory, at under 1 MB each
RARE = 0.025  # a class with a smaller share of the pixels is pasted into other scenes
STRANGERS = 0.05  # of upright views; from above, no kind of scene can be ruled out beforehand
STEP = 16  # pixels of a view between the places that are traced back to its frame
OBSTACLE_NAMES, PUDDLE_NAMES = ("obstacle", "obstacles"), ("puddle", "puddles", "water")
# Adds to a view's pixels and labels before the camera sees them, and says whether that made it unfamiliar.
Staging = Callable[[np.ndarray, np.ndarray, np.random.Generator], bool]


@dataclass(frozen=True)
class View:
    pixels: np.ndarray  # BGR
    labels: np.ndarray
    strange: bool
    scene: int  # the frame that it was cut from
    places: np.ndarray  # on a coarse grid over the view: x and y in that frame, from -1 to 1
    untouched: np.ndarray  # on that grid: whether the view still shows that frame there


def cells_size(dataset: Dataset, upright: bool) -> tuple[int, int]:
    """Ground ahead is foreshortened into layers, which need few rows; from above, it has detail both ways."""
    return (256, 128) if upright else dataset.working_size(256 * 256, (128, 32))


class Views:
    """Views are twice the working size, so that the extractor's own shrinking is part of training."""

    def __init__(
        self,
        dataset: Dataset,
        size: tuple[int, int],
        upright: bool,
        seed: int,
        simulated: float = 0,
        shares: np.ndarray | None = None,
    ) -> None:
        """`shares` are the classes' in the whole dataset, where this is only a part of it."""
        self._size = 2 * size[0], 2 * size[1]
        x, y = np.meshgrid(*(np.arange((STEP - 1) / 2, side, STEP) for side in self._size))
        self._grid = np.dstack([x, y, np.ones_like(x)])
        self._upright, self._seed, self._simulated = upright, seed, simulated
        self._thermal = bool(dataset.intake and dataset.intake.kind == "thermal")
        # From above or in degrees, a level says much about the ground, and a frame may hold nothing to compare it with.
        self._light = 1 if upright and not (dataset.intake and isinstance(dataset.intake.mapping, Radiometric)) else 0.2
        self._classes = classes = dataset.table.classes
        frames = (
            dataset.thinned(MOST_FRAMES).frames("Reading") if shares is None else map(dataset.read, dataset.samples)
        )
        self.scenes = [self._stored(frame, labels) for frame, labels in frames]
        counts = np.array([np.bincount(labels.ravel(), minlength=256)[: len(classes)] for _, labels in self.scenes])
        if shares is None:
            dataset.require_examples(counts.sum(0))
        self.shares = counts.sum(0) / counts.sum() if shares is None else shares
        # What is pasted in is labelled all over, and would drown a few strokes.
        self._labelled = counts.sum() / sum(labels.size for _, labels in self.scenes) if dataset.has_strokes else 1
        rare = np.flatnonzero(self.shares < RARE).tolist()
        # Frames that hold a rare class come up more often.
        weights = 1 + 1.5 * (counts[:, rare] > 0.002 * counts.sum(1, keepdims=True)).sum(1)
        self._cumulative = np.cumsum(weights) / weights.sum()
        pieces = [piece for scene in self.scenes for piece in collage.cut_pieces(*scene, rare)]
        self._pieces = [group for label in rare if (group := [piece for piece in pieces if piece.label == label])]
        self._ground, self._sky = with_role(classes, "drivable"), with_role(classes, "sky")
        if simulated and not (upright and {entry.name for entry in Drive.classes.values()} & set(dataset.table.names)):
            names = ", ".join(entry.name for entry in Drive.classes.values())
            raise UnderfootError(f"--simulated needs a view ahead, and a class that is one of {names}; leave it out")
        self._drives = [self._simulated_scene(number) for number in range(40 if simulated else 0)]

    def view(self, number: int, strangers: float = 0, strength: float = 1, staging: Staging | None = None) -> View:
        """`strangers` is the chance of an unfamiliar scene; `strength`, up to 1, is how far views stray."""
        rng = np.random.default_rng([self._seed, number])
        index, scene, matrix = self._choose(rng)
        pixels, labels = camera.framed(*scene, matrix, self._size)
        before = pixels[STEP // 2 :: STEP, STEP // 2 :: STEP].copy()
        if strange := rng.random() < strangers:
            pixels = stranger(lambda: self._scene(rng), self._ground, self._sky, self._thermal, rng)
            labels[:] = UNKNOWN
        else:
            self._rearrange(pixels, labels, strength, rng)
            strange = staging is not None and staging(pixels, labels, rng)
        untouched = (pixels[STEP // 2 :: STEP, STEP // 2 :: STEP] == before).all(2) & (
            scene is self.scenes[index] and not strange
        )
        places = (self._grid @ matrix.T + 0.5) / scene[1].shape[::-1] * 2 - 1
        pixels = camera.recoloured(
            pixels, self._light * strength * rng.uniform(0.2, 1.2) * (0.5 if strange else 1), rng
        )
        return View(
            camera.degraded(pixels, rng) if rng.random() < strength else pixels,
            labels,
            strange,
            index,
            places,
            untouched,
        )

    def _choose(self, rng: np.random.Generator) -> tuple[int, Scene, np.ndarray]:
        index = min(int(np.searchsorted(self._cumulative, rng.random())), len(self.scenes) - 1)
        scene = self._drives[rng.integers(len(self._drives))] if rng.random() < self._simulated else self.scenes[index]
        return index, scene, camera.framing(scene[1], self._size, self._upright, rng)

    def _scene(self, rng: np.random.Generator) -> Scene:
        _, scene, matrix = self._choose(rng)
        return camera.framed(*scene, matrix, self._size)

    def _rearrange(self, pixels: np.ndarray, labels: np.ndarray, strength: float, rng: np.random.Generator) -> None:
        if rng.random() < 0.35 * strength:
            collage.splice(pixels, labels, *self._scene(rng), rng)
        if rng.random() < 0.15 * strength * (self._labelled == 1):
            collage.transplant(pixels, labels, *self._scene(rng), rng)
        if rng.random() < 0.1 * strength and self._ground.any():
            props.add_shade(pixels, labels, self._ground, rng)
        for pieces in self._pieces:
            if rng.random() < 0.15 * strength * (self._labelled == 1):
                collage.paste(pixels, labels, pieces[rng.integers(len(pieces))], self._ground, rng)
        for names, add in ((PUDDLE_NAMES, props.add_puddle), (OBSTACLE_NAMES, props.add_obstacle)):
            label = next((index for index, entry in enumerate(self._classes) if entry.name.casefold() in names), None)
            while label is not None and self._upright and rng.random() < 0.15 * strength * self._labelled:
                add(pixels, labels, label, self._ground, rng)

    def _stored(self, frame: np.ndarray, labels: np.ndarray) -> Scene:
        """A little larger than a view, to leave room for cropping."""
        size = [min(side, wanted * 5 // 4) for side, wanted in zip(labels.shape[::-1], self._size, strict=True)]
        if self._upright:  # keep the shape, so that a roll is a roll
            size[1] = min(round(size[0] * labels.shape[0] / labels.shape[1]), size[0])
        frame = cv2.resize(frame, size, interpolation=cv2.INTER_AREA)
        frame = cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) if frame.ndim == 2 else frame[..., :3]
        return frame, cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)

    def _simulated_scene(self, number: int) -> Scene:
        frame, ids = Drive(seed=1_000_000 + number).render(0)
        names = [entry.name for entry in self._classes]
        table = np.full(256, UNKNOWN, np.uint8)
        for id_, entry in Drive.classes.items():
            table[id_] = names.index(entry.name) if entry.name in names else UNKNOWN
        return self._stored(frame, table[ids])


def with_role(classes: tuple[TerrainClass, ...], role: str) -> np.ndarray:
    """A table from label to whether it has the role."""
    return np.isin(np.arange(256), [label for label, entry in enumerate(classes) if entry.role == role])
