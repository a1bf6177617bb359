"""How well a model's labels and confidence match a dataset's."""

from dataclasses import dataclass, field

import numpy as np

from underfoot import Labeler, UnderfootError
from underfoot.classes import UNKNOWN, TerrainClass
from underfoot.model.extract import Textons
from underfoot_export.data.class_table import UNLISTED, ClassTable, read_class_table
from underfoot_export.data.dataset import Dataset, table_path

from .regions import RegionTally, marked_regions, true_contents

CALIBRATION_BINS = 15


@dataclass
class Tally:
    """Counts over labelled pixels, from which every figure follows."""

    classes: tuple[TerrainClass, ...]
    frames: int = 0
    unfamiliar_frames: int = 0
    errors: list[float] = field(default_factory=list)  # the percentage of each frame's labelled pixels that is wrong
    regions: RegionTally = field(default_factory=RegionTally)
    confusion: np.ndarray = field(init=False)  # true class by given class; the last column is unknown
    by_confidence: np.ndarray = field(init=False)  # wrong and right pixels at each confidence

    def __post_init__(self) -> None:
        self.confusion = np.zeros((len(self.classes), len(self.classes) + 1), np.int64)
        self.by_confidence = np.zeros((2, 256), np.int64)

    def add(self, truth: np.ndarray, labels: np.ndarray, confidence: np.ndarray | None = None) -> None:
        count = len(self.classes)
        pairs = np.minimum(truth, count).astype(np.uint16) * (count + 1) + np.minimum(labels, count)
        confusion = np.bincount(pairs.ravel(), minlength=(count + 1) ** 2).reshape(count + 1, -1)[:count]
        self.confusion += confusion
        self.errors.append(float(100 * (confusion.sum() - confusion.trace()) / max(confusion.sum(), 1)))
        if confidence is not None:
            outcome = ((truth == labels) + (truth == UNKNOWN) * np.uint16(2)) * np.uint16(256) + confidence
            self.by_confidence += np.bincount(outcome.ravel(), minlength=1024).reshape(4, 256)[:2]
        self.frames += 1

    def scores(self) -> dict[str, float]:
        """Percentages. A pixel left unknown is wrong, and a class absent from the truth is not scored."""
        hits, true, given = self.confusion.diagonal(), self.confusion.sum(1), self.confusion.sum(0)
        present = {index: self.classes[index].name for index in np.flatnonzero(true)}
        iou = {f"iou_{name}": hits[i] / (true[i] + given[i] - hits[i]) for i, name in present.items()}
        shares = {"miou": np.mean(list(iou.values())), "pixel_accuracy": hits.sum() / true.sum()}
        shares |= {"unknown": given[-1] / true.sum(), **iou}
        drivable = [index for index, entry in enumerate(self.classes) if entry.role == "drivable"]
        for i, name in present.items():
            if drivable and i not in drivable:
                shares[f"{name}_as_drivable"] = self.confusion[i, drivable].sum() / true[i]
        return {key: round(100 * float(share), 1) for key, share in shares.items()}

    def calibration_error(self) -> float:
        """The expected gap between confidence and accuracy."""
        levels = np.arange(256) / 255
        bins = np.minimum((levels * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
        pixels = self.by_confidence.sum(0)
        return float(np.abs(np.bincount(bins, self.by_confidence[1] - levels * pixels)).sum() / pixels.sum())

    def confidence_auroc(self) -> float:
        """The chance that a right pixel has more confidence than a wrong one."""
        wrong, right = self.by_confidence.astype(float)
        return (
            float(right @ (wrong.cumsum() - wrong / 2) / (right.sum() * wrong.sum()))
            if wrong.any() and right.any()
            else 1.0
        )


def evaluate(labeler: Labeler, dataset: Dataset) -> Tally:
    classes, translation = shared_classes(labeler, dataset)
    tally = Tally(classes)
    for frame, truth in dataset.frames("Scoring"):
        estimate = labeler.classify(labeler.extract(frame))
        result = labeler.paint(estimate, truth.shape)
        if isinstance(labeler.spec.extractor, Textons):
            marked, marked_truth = marked_regions(labeler.spec.extractor, estimate.features, truth)
            contents = true_contents(estimate.features, truth, len(classes))
            tally.regions.add_marked(marked.sum(1), marked_truth, labeler.scores(marked)[0], translation)
            tally.regions.add_automatic(contents, translation[estimate.scores.argmax(1)])
        tally.add(truth, translation[result.labels], result.confidence)
        tally.unfamiliar_frames += result.unfamiliar
    if not tally.confusion.any():
        raise UnderfootError(
            f"{dataset.split}: expected labelled pixels, found only ignored ones; check {dataset.table.path}"
        )
    return tally


def shared_classes(labeler: Labeler, dataset: Dataset) -> tuple[tuple[TerrainClass, ...], np.ndarray]:
    """The classes to score, and a table from the model's labels to them.

    Classes match by name. A model of the dataset's own classes is merged to a coarser table through their ids.
    """
    table = dataset.table
    names = [name.casefold() for name in labeler.classes]
    translation = np.full(256, UNKNOWN, np.uint8)
    own_path = table_path(dataset.split)
    all_known = set(_names(table)) <= set(names)
    if not all_known and own_path.is_file() and set(_names(own := read_class_table(own_path))) <= set(names):
        classes = list(table.classes)
        for label, entry in enumerate(labeler.spec.classes):
            if names[label] in _names(own):
                merged = table.index[own.index == _names(own).index(names[label])][0]
                translation[label] = UNKNOWN if merged == UNLISTED else merged
            elif names[label] in _names(table):
                translation[label] = _names(table).index(names[label])
            else:  # as those that an adapted model keeps from its base
                translation[label] = len(classes)
                classes.append(entry)
        return tuple(classes), translation
    # A class that the model lacks is always wrong; with few in common, it is simply the wrong table.
    if 2 * len(set(_names(table)) & set(names)) > len(table.classes) * (not table.derived):
        known = dict(zip(names, labeler.spec.classes, strict=True))
        own_classes = tuple(
            known.get(entry.name.casefold(), entry) if table.derived else entry for entry in table.classes
        )
        classes = [*own_classes, *(entry for name, entry in known.items() if name not in _names(table))]
        translation[: len(names)] = [[entry.name.casefold() for entry in classes].index(name) for name in names]
        return tuple(classes), translation
    raise UnderfootError(
        f"{table.path}: expected the classes of {labeler.model.name} ({', '.join(labeler.classes)}), "
        f"found {', '.join(table.names)}; pass --classes with a table that gives these ids the model's names"
    )


def _names(table: ClassTable) -> list[str]:
    return [name.casefold() for name in table.names]
