"""What the strokes so far would teach, shown while the user paints."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from underfoot.classes import UNKNOWN, TerrainClass
from underfoot.images.drawing import viewable
from underfoot.kernels.team import ALONE
from underfoot.model.extract import Features
from underfoot.model.intake import Intake, Stretch
from underfoot.model.paint.full_size import full_size
from underfoot_export.training.network.base_model import BaseModel
from underfoot_export.training.network.inheritance import Inheritance, inherit
from underfoot_export.training.network.spreading import Cells, Eye, Spread

SAMPLED_CELLS = 128  # of each frame, by which all frames are judged
LEAST_COVER = 12  # of 255: how much of a cell a stroke must cross to label it
FOLDS = 3


@dataclass(frozen=True)
class Stroked:
    """The cells of one frame that strokes cross, and a sample of the rest."""

    cells: Cells
    labels: np.ndarray


class Preview:
    def __init__(self, base: BaseModel, *, keeps_classes: bool) -> None:
        """Unless the base `keeps_classes`, it has not learned such frames, and lends only its inner layers."""
        spec = base.spec
        self.base_classes = spec.classes
        self._keeps_classes = keeps_classes
        knows_heat = keeps_classes and spec.input == "thermal" and isinstance(spec.mapping, Stretch)
        self._levels: Callable[[np.ndarray], np.ndarray] = Intake(spec.input, spec.mapping) if knows_heat else viewable
        self._painter = spec.painter
        self._extract = spec.extractor.build(spec.planes)
        self._shape = tuple(side or 0 for side in spec.extractor.input_shape(spec.planes)[1:])
        self._eye = Eye(base, self._shape)
        self._sampled = np.random.default_rng(0).permutation(self._shape[1] * self._shape[2])[:SAMPLED_CELLS]

    def inheritance(self, classes: Sequence[TerrainClass]) -> Inheritance:
        inherited = inherit(classes, self.base_classes, {}, keep=self._keeps_classes)
        return Inheritance(inherited.classes, inherited.same * self._keeps_classes)

    def sample(self, pixels: np.ndarray) -> Cells:
        return self._eye(self._features(pixels).values[0]).only(self._sampled)

    def sampled_from(self, labels: np.ndarray) -> np.ndarray:
        """A label map's values at the cells that `sample` gives."""
        at_cells = cv2.resize(labels.astype(np.uint8), self._shape[:0:-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return at_cells.ravel()[self._sampled]

    def stroked(self, pixels: np.ndarray, labels: np.ndarray) -> Stroked:
        _, rows, columns = self._shape
        most = np.full(rows * columns, LEAST_COVER, np.uint8)
        winners = np.full(rows * columns, UNKNOWN, np.uint8)
        for label in np.unique(labels[labels != UNKNOWN]):
            mask = 255 * (labels == label).view(np.uint8)
            cover = cv2.resize(mask, (columns, rows), interpolation=cv2.INTER_AREA).ravel()
            winners[cover > most] = label
            most = np.maximum(most, cover)
        chosen = np.union1d(np.flatnonzero(winners != UNKNOWN), self._sampled)
        return Stroked(self._eye(self._features(pixels).values[0]).only(chosen), winners[chosen])

    def labels(self, spread: Spread, pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """A label map of this width and height."""
        features = self._features(pixels)
        memberships = spread.memberships(self._eye(features.values[0]))
        grid = np.ascontiguousarray(memberships.T, np.float32).reshape(-1, *self._shape[1:])
        labels: np.ndarray = full_size(self._painter.sharpened(grid, features), size[1], size[0], ALONE)[0]
        return labels

    def _features(self, pixels: np.ndarray) -> Features:
        return self._extract(np.atleast_3d(self._levels(pixels)), 0)


def spread_of(frames: Sequence[Stroked], inheritance: Inheritance) -> Spread:
    cells = Cells.joined([frame.cells for frame in frames])
    return Spread(cells, np.hstack([frame.labels for frame in frames]), inheritance)


def right_on_unseen(frames: Sequence[Stroked], inheritance: Inheritance) -> float | None:
    """The share of the strokes that is labelled rightly by what the other frames teach. It takes two frames."""
    frames = [frame for frame in frames if (frame.labels != UNKNOWN).any()]
    folds = min(FOLDS, len(frames))
    if folds < 2:
        return None
    right = []
    for fold in range(folds):
        spread = spread_of([frame for index, frame in enumerate(frames) if index % folds != fold], inheritance)
        for frame in frames[fold::folds]:
            right.append((spread.memberships(frame.cells).argmax(1) == frame.labels)[frame.labels != UNKNOWN])
    return float(np.hstack(right).mean())
