"""Regions set against true labels, for training on them and for the infrared paper's figures."""

from collections import Counter
from dataclasses import dataclass, field

import cv2
import numpy as np

from underfoot.classes import UNKNOWN
from underfoot.model.extract import Features, Textons

LEAST_MARKED = 200  # pixels
MOST_PIECES = 400  # of one class in one frame
MIXED = 0.2  # a region has a second true class if that covers this much of it


def _on_grid(plane: np.ndarray, features: Features) -> np.ndarray:
    assert features.regions is not None
    return cv2.resize(plane, features.regions.shape[::-1], interpolation=cv2.INTER_NEAREST)


def marked_regions(extractor: Textons, features: Features, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The histogram and class of each connected piece of one true class."""
    assert features.words is not None
    numbers = np.full(features.words.shape, -1, np.int16)
    classes: list[int] = []
    for label in np.flatnonzero(np.bincount(labels.ravel())[:UNKNOWN]):
        _, pieces, boxes, _ = cv2.connectedComponentsWithStats((labels == label).view(np.uint8))
        pieces = _on_grid(pieces, features)
        large = np.flatnonzero(boxes[1:, cv2.CC_STAT_AREA] >= LEAST_MARKED) + 1  # piece 0 is the background
        for piece in large[:MOST_PIECES]:
            inside = pieces == piece
            if inside.any():
                numbers[inside] = len(classes)
                classes.append(int(label))
    return extractor.histograms(features.picture, features.words, numbers, len(classes)), np.array(classes, np.uint8)


def true_contents(features: Features, labels: np.ndarray, classes: int) -> np.ndarray:
    """The labelled pixels of each class in each automatic region."""
    assert features.regions is not None
    pairs = features.regions.astype(int) * (classes + 1) + np.minimum(_on_grid(labels, features), classes)
    counts = np.bincount(pairs.ravel(), minlength=len(features.values) * (classes + 1))
    return counts.reshape(-1, classes + 1)[:, :classes]


@dataclass
class RegionTally:
    """Counts of regions: the marked ones of the true labels, and the automatic ones of the extractor."""

    marked: int = 0
    marked_right: int = 0
    marked_area: float = 0
    marked_area_right: float = 0
    automatic: int = 0
    first_right: int = 0  # the label is the region's main class
    either_right: int = 0  # or its second one
    confusion: Counter[tuple[int, int]] = field(default_factory=Counter)  # automatic regions by main class and label
    own_shares: dict[int, list[float]] = field(default_factory=dict)  # what marked regions got for their true class

    def add_marked(self, areas: np.ndarray, truth: np.ndarray, scores: np.ndarray, *, translation: np.ndarray) -> None:
        """Count one frame's marked regions. `translation` leads from the scores' columns to the true classes."""
        columns = translation[: scores.shape[1]]
        right = columns[scores.argmax(1)] == truth
        for label, shares in zip(truth.tolist(), scores, strict=True):
            self.own_shares.setdefault(label, []).append(float(shares[columns == label].sum()))
        self.marked += len(right)
        self.marked_right += int(right.sum())
        self.marked_area += float(areas.sum())
        self.marked_area_right += float(areas[right].sum())

    def add_automatic(self, contents: np.ndarray, labels: np.ndarray) -> None:
        """Count one frame's automatic regions, of which those with no labelled pixel say nothing."""
        for counts, label in zip(contents, labels, strict=True):
            if not counts.any():
                continue
            first, second = np.argsort(-counts, kind="stable")[:2]
            self.automatic += 1
            self.confusion[int(first), int(label)] += 1
            if label == first:
                self.first_right += 1
                self.either_right += 1
            elif label == second and counts[second] >= MIXED * counts.sum():
                self.either_right += 1
