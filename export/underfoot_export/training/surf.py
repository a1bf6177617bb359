"""surf-mlp, surf-svm and surf-knn: the ground-vehicle paper's three classifiers."""

from functools import partial

import cv2
import numpy as np

from underfoot.classes import UNKNOWN
from underfoot.model.extract import Features, Surf
from underfoot.model.extract.surf import DESCRIPTORS
from underfoot.model.paint.spread import COLUMNS, ROWS, Spread
from underfoot_export.data.dataset import Dataset
from underfoot_export.graphs.knn import Parzen
from underfoot_export.graphs.mlp import Mlp
from underfoot_export.graphs.svm import RbfSvm
from underfoot_export.graphs.writer import Compiled

from .fit_mlp import fit_mlp
from .fit_paper_mlp import fit_paper_mlp
from .fit_svm import TOLERANCE, tuned_svm
from .options import Options
from .outliers import is_dense, without_outliers
from .rows import Rows, labelled_rows, over_frames, sampled

MOST_ROWS = {"surf-mlp": 400_000, "surf-svm": 10_000, "surf-knn": 12_000}  # the paper had 10,746
PRIOR_POINTS = {"surf-mlp": 1.2, "surf-svm": 2.5, "surf-knn": 2.5}  # clipped outputs sum to less than probabilities do


def train(dataset: Dataset, options: Options) -> Compiled:
    rng, classes = np.random.default_rng(options.seed), len(dataset.table.classes)
    rows, bare = training_set(dataset, options, rng)
    classifier: Mlp | RbfSvm | Parzen
    if options.method == "surf-knn":
        classifier = Parzen.fitted(rows.values, rows.labels, classes, options.neighbours)
    elif options.method == "surf-svm":
        dataset.require_examples(np.bincount(rows.labels, minlength=classes), f"{options.subset} point")
        classifier = tuned_svm(rows, options, usual_gamma=8)
    elif options.trainer == "adam":
        steps = options.steps or min(30_000, max(500, len(rows) // 12))
        classifier = fit_mlp(rows, np.ones(classes), "clip", steps, rng, options.hidden)
    else:
        classifier = fit_paper_mlp(rows, classes, options, rng)
    if not options.upright:  # from above, a row of the frame says nothing
        bare = np.tile(bare.sum(0), (len(bare), 1))
    prior = (PRIOR_POINTS[options.method] * bare / np.maximum(bare.sum(1, keepdims=True), 1e-9)).round(4)
    painter = Spread(prior=tuple(map(tuple, prior.tolist())))
    spec = options.spec(dataset, DESCRIPTORS[options.descriptor], painter, np.bincount(rows.labels, minlength=classes))
    ties = Compiled.exceptions * (options.method == "surf-knn")
    probes = [rows.thinned(1000, rng).values]
    tolerance = TOLERANCE if options.method == "surf-svm" else Compiled.tolerance
    return Compiled(
        classifier.to_onnx(),
        spec,
        classifier.memberships,
        probes,
        tolerance=tolerance,
        exceptions=ties,
        stored=classifier.stored,
    )


def training_set(dataset: Dataset, options: Options, rng: np.random.Generator) -> tuple[Rows, np.ndarray]:
    """The points to learn from, and how often each class lies in each row of the grid where points are scarce."""
    most, classes = MOST_ROWS[options.method], len(dataset.table.classes)
    share = max(most, 100_000) / (len(dataset.samples) * ROWS * COLUMNS)
    parts, bares = zip(
        *over_frames(partial(_points, DESCRIPTORS[options.descriptor], share), dataset, options.seed), strict=True
    )
    rows = Rows.joined(list(parts))
    dataset.require_examples(np.bincount(rows.labels, minlength=classes), "interest point")
    rows = without_outliers(rows, options.outliers, rng).thinned(most, rng)
    if options.subset != "all":
        rows = rows[is_dense(rows, rng) == (options.subset == "dense")]
        if len(rows) < 20:
            dataset.require_examples(np.zeros(classes), f"{options.subset} point")
    return rows, np.sum(bares, 0)


def _points(
    extractor: Surf, share: float, part: Dataset, first: int, rng: np.random.Generator
) -> tuple[Rows, np.ndarray]:
    parts, bare = [], np.zeros((ROWS, len(part.table.classes)))
    for rows, features, labels in labelled_rows(map(part.read, part.samples), extractor, 1, first):
        parts.append(sampled(rows, share, rng))
        bare += _bare_cells(features, labels, bare.shape[1])
    return Rows.joined(parts), bare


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
