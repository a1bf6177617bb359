"""The SURF points that the ground-vehicle paper's classifiers learn from."""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from underfoot.classes import UNKNOWN
from underfoot.model.extract import Features, Surf
from underfoot.model.paint.spread import COLUMNS, ROWS
from underfoot_export.data.dataset import Dataset
from underfoot_export.training.methods import DESCRIPTORS, SurfOptions
from underfoot_export.training.shared.rows import Rows, labelled_rows, over_frames, sampled

from .outliers import is_dense, without_outliers

MOST_ROWS = {"surf-mlp": 400_000, "surf-svm": 10_000, "surf-knn": 12_000}  # the paper had 10,746
LEAST_IN_SUBSET = 20


@dataclass(frozen=True)
class Points:
    extractor: Surf
    rows: Rows
    bare: np.ndarray  # the painter's rows x classes: how often each class lies there, where points are scarce


def training_points(dataset: Dataset, options: SurfOptions, rng: np.random.Generator) -> Points:
    extractor = Surf(**DESCRIPTORS[options.descriptor])
    most = MOST_ROWS[options.method]
    classes = len(dataset.table.classes)
    share = max(most, 100_000) / (len(dataset.samples) * ROWS * COLUMNS)
    parts = list(over_frames(partial(_points, extractor=extractor, share=share), dataset, options.seed))
    rows = Rows.joined(part.rows for part in parts)
    dataset.require_examples(np.bincount(rows.labels, minlength=classes), "interest point")
    rows = without_outliers(rows, options.outliers, rng).thinned(most, rng)
    if options.subset != "all":
        dense = is_dense(rows, rng)
        rows = rows[dense if options.subset == "dense" else ~dense]
        if len(rows) < LEAST_IN_SUBSET:
            dataset.require_examples(np.zeros(classes), f"{options.subset} point")
    return Points(extractor, rows, np.sum([part.bare for part in parts], 0))


def _points(part: Dataset, first: int, rng: np.random.Generator, *, extractor: Surf, share: float) -> Points:
    classes = len(part.table.classes)
    kept = []
    bare = np.zeros((ROWS, classes))
    for rows, features, labels in labelled_rows(map(part.read, part.samples), extractor, planes=1, first=first):
        kept.append(sampled(rows, share, rng))
        bare += _bare_cells(features, labels, classes)
    return Points(extractor, Rows.joined(kept), bare)


def _bare_cells(features: Features, labels: np.ndarray, classes: int) -> np.ndarray:
    """How often each class lies in each row of the grid, counting mostly the cells that have no point."""
    assert features.points is not None
    _, height, width = features.picture.shape
    x, y = (features.points[:, :2] * (COLUMNS, ROWS) / (width, height)).astype(int).T
    weights = np.ones((ROWS, COLUMNS))
    weights[y, x] = 0.05
    counts = np.zeros((ROWS, UNKNOWN + 1))
    truth = cv2.resize(labels, (COLUMNS, ROWS), interpolation=cv2.INTER_NEAREST_EXACT).astype(int)
    np.add.at(counts, (np.arange(ROWS)[:, None], truth), weights)
    return counts[:, :classes]
