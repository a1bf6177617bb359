"""How well a model's labels and confidence match a dataset's."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from underfoot import Labeler, UnderfootError
from underfoot.classes import UNKNOWN, TerrainClass, labels_with_role
from underfoot.model.extract import Textons
from underfoot_export.data.dataset import Dataset

from .dangers import DangerTally
from .matching import shared_classes
from .regions import RegionTally, marked_regions, true_contents
from .stops import StopTally

CALIBRATION_BINS = 15
PIXELS_AT_ONCE = 1 << 24  # OpenCV gives its counts as float32, which holds whole numbers up to this


@dataclass
class Tally:
    """Counts over labelled pixels, from which every figure follows."""

    classes: tuple[TerrainClass, ...]
    frames: int = 0
    unfamiliar_frames: int = 0
    errors: list[float] = field(default_factory=list)  # the percentage of each frame's labelled pixels that is wrong
    regions: RegionTally = field(default_factory=RegionTally)
    stops: StopTally = field(default_factory=StopTally)
    dangers: DangerTally = field(default_factory=DangerTally)
    confusion: np.ndarray = field(init=False)  # true class by given class; the last column is unknown
    by_confidence: np.ndarray = field(init=False)  # wrong and right pixels at each confidence

    def __post_init__(self) -> None:
        self.confusion = np.zeros((len(self.classes), len(self.classes) + 1), np.int64)
        self.by_confidence = np.zeros((2, 256), np.int64)

    @property
    def drivable(self) -> list[int]:
        return labels_with_role(self.classes, "drivable")

    def add(self, truth: np.ndarray, labels: np.ndarray, confidence: np.ndarray | None = None) -> None:
        """Count one frame. All three hold values from 0 to 255."""
        count = len(self.classes)
        pairs = _pair_counts(truth, labels, rows=count)
        confusion = np.column_stack([pairs[:, :count], pairs[:, count:].sum(1)])
        self.confusion += confusion
        self.errors.append(float(100 * (confusion.sum() - confusion.trace()) / max(confusion.sum(), 1)))
        if confidence is not None:
            outcomes = (truth == labels).view(np.uint8)  # 0 is wrong, and 1 is right
            outcomes[truth == UNKNOWN] = UNKNOWN
            self.by_confidence += _pair_counts(outcomes, confidence, rows=2)
        self.frames += 1

    def scores(self) -> dict[str, float]:
        """The figures, as percentages. A pixel left unknown is wrong; a class absent from the truth is not scored."""
        hits = self.confusion.diagonal()
        true = self.confusion.sum(1)
        given = self.confusion.sum(0)
        unions = true + given[:-1] - hits
        present = {label: self.classes[label].name for label in np.flatnonzero(true)}
        iou = {f"iou_{name}": hits[label] / unions[label] for label, name in present.items()}
        shares = {
            "miou": np.mean(list(iou.values())),
            "pixel_accuracy": hits.sum() / true.sum(),
            "unknown": given[-1] / true.sum(),
            **iou,
        }
        drivable = self.drivable
        for label, name in present.items():
            if drivable and label not in drivable:
                shares[f"{name}_as_drivable"] = self.confusion[label, drivable].sum() / true[label]
        if ground := true[drivable].sum():
            shares["ground_as_blocked"] = 1 - self.confusion[np.ix_(drivable, drivable)].sum() / ground
        if self.stops.clear:
            shares["needless_stops"] = self.stops.needless / self.stops.clear
        if self.stops.blocked:
            shares["missed_stops"] = self.stops.missed / self.stops.blocked
        return {key: round(100 * float(share), 1) for key, share in shares.items()}

    def calibration_error(self) -> float:
        """The expected gap between confidence and accuracy."""
        levels = np.arange(256) / 255
        bins = np.minimum((levels * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
        pixels = self.by_confidence.sum(0)
        right_beyond_promise = self.by_confidence[1] - levels * pixels
        return float(np.abs(np.bincount(bins, right_beyond_promise)).sum() / pixels.sum())

    def confidence_auroc(self) -> float:
        """The chance that a right pixel has more confidence than a wrong one."""
        wrong, right = self.by_confidence.astype(float)
        if not (wrong.any() and right.any()):
            return 1.0
        return float(right @ (wrong.cumsum() - wrong / 2) / (right.sum() * wrong.sum()))


def _pair_counts(first: np.ndarray, second: np.ndarray, rows: int) -> np.ndarray:
    """How often each value below `rows` in `first` meets each of the 256 values in `second`."""
    planes = [np.ravel(values).astype(np.uint8, copy=False)[None] for values in (first, second)]
    counts = np.zeros((rows, 256), np.int64)
    for start in range(0, first.size, PIXELS_AT_ONCE):
        parts = [plane[:, start : start + PIXELS_AT_ONCE] for plane in planes]
        found = cv2.calcHist(parts, channels=[0, 1], mask=None, histSize=[rows, 256], ranges=[0, rows, 0, 256])
        counts += found.astype(np.int64)
    return counts


def evaluate(labeler: Labeler, dataset: Dataset) -> Tally:
    """The tally of a model on every frame of a dataset."""
    classes, translation = shared_classes(labeler, dataset)
    tally = Tally(classes)
    for frame, truth in dataset.frames("Scoring"):
        estimate = labeler.classify(labeler.extract(frame))
        result = labeler.paint(estimate, truth.shape)
        if isinstance(labeler.spec.extractor, Textons):
            histograms, marked_truth = marked_regions(labeler.spec.extractor, estimate.features, truth)
            scores = labeler.scores(histograms)[0]
            tally.regions.add_marked(histograms.sum(1), marked_truth, scores, translation=translation)
            contents = true_contents(estimate.features, truth, len(classes))
            tally.regions.add_automatic(contents, translation[estimate.scores.argmax(1)])
        labels = cv2.LUT(result.labels, translation)
        tally.add(truth, labels, result.confidence)
        upright = getattr(labeler.spec.extractor, "upright", True)
        tally.dangers.add(truth, labels, classes, upright=upright)
        if upright:
            tally.stops.add(truth, labels, tally.drivable, unfamiliar=result.unfamiliar)
        if result.unfamiliar:
            tally.unfamiliar_frames += 1
    if not tally.confusion.any():
        raise UnderfootError(
            f"{dataset.split}: expected labelled pixels, found only ignored ones; check {dataset.table.path}"
        )
    return tally
