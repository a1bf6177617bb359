"""surf-mlp and surf-svm: the ground-vehicle paper's two classifiers."""

import cv2
import numpy as np

from underfoot.classes import UNKNOWN
from underfoot.extract import Features, Surf
from underfoot.paint.spread import COLUMNS, ROWS, Spread

from ..dataset import Dataset
from ..graphs.mlp import Mlp
from ..graphs.svm import RbfSvm
from ..model_writer import Compiled
from .fit_mlp import fit_mlp
from .fit_svm import fit_svm
from .options import Options
from .outliers import without_outliers
from .rows import Rows, labelled_rows, sampled

MOST_ROWS = {"surf-mlp": 400_000, "surf-svm": 10_000}  # the paper's SVM had 10,746
PRIOR_POINTS = {"surf-mlp": 1.2, "surf-svm": 2.5}  # clipped outputs sum to less than probabilities do


def train(dataset: Dataset, options: Options) -> Compiled:
    rng = np.random.default_rng(options.seed)
    extractor, classes, most = Surf(), len(dataset.table.classes), MOST_ROWS[options.method]
    share = max(most, 100_000) / (len(dataset.samples) * ROWS * COLUMNS)
    parts, bare = [], np.zeros((ROWS, classes))
    for rows, features, labels in labelled_rows(dataset.frames("Extracting"), extractor, 1):
        parts.append(sampled(rows, share, rng))
        bare += _bare_cells(features, labels, classes)
    rows = Rows.joined(parts)
    dataset.require_examples(np.bincount(rows.labels, minlength=classes), "interest point")
    rows = without_outliers(rows, options.outliers, rng).thinned(most, rng)

    classifier: Mlp | RbfSvm
    if options.method == "surf-mlp":
        classifier = fit_mlp(
            rows, np.ones(classes), "clip", options.steps or min(30_000, max(500, len(rows) // 12)), rng
        )
    else:
        classifier = fit_svm(rows, options.svm_c, options.svm_gamma or 8)
    prior = (PRIOR_POINTS[options.method] * bare / np.maximum(bare.sum(1, keepdims=True), 1e-9)).round(4)
    painter = Spread(prior=tuple(map(tuple, prior.tolist())))
    spec = options.spec(dataset, extractor, painter, np.bincount(rows.labels))
    return Compiled(classifier.to_onnx(), spec, classifier.memberships, [rows.thinned(1000, rng).values], exceptions=0)


def _bare_cells(features: Features, labels: np.ndarray, classes: int) -> np.ndarray:
    """How often each class lies in each row of the grid, counting mostly the cells that have no point."""
    assert features.points is not None
    weights = np.ones((ROWS, COLUMNS))
    x, y = (features.points[:, :2] * (COLUMNS, ROWS) / features.picture.shape[:0:-1]).astype(int).T
    weights[y, x] = 0.05
    counts = np.zeros((ROWS, UNKNOWN + 1))
    truth = cv2.resize(labels, (COLUMNS, ROWS), interpolation=cv2.INTER_NEAREST_EXACT).astype(int)
    np.add.at(counts, (np.arange(ROWS)[:, None], truth), weights)
    return counts[:, :classes]
