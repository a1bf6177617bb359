"""surf-mlp, surf-svm and surf-knn: the ground-vehicle paper's three classifiers."""

from dataclasses import replace

import numpy as np

from underfoot.model.paint import Spread
from underfoot_export.data.dataset import Dataset
from underfoot_export.graphs.knn import Parzen
from underfoot_export.graphs.mlp import Mlp
from underfoot_export.graphs.svm import RbfSvm
from underfoot_export.graphs.writer import TIES, Compiled
from underfoot_export.training.methods import SurfKnnOptions, SurfMlpOptions, SurfOptions, SurfSvmOptions
from underfoot_export.training.shared.fit_mlp import fit_mlp
from underfoot_export.training.shared.fit_svm import TOLERANCE, tuned_svm
from underfoot_export.training.shared.spec import model_spec

from .fit_paper_mlp import fit_paper_mlp
from .points import Points, training_points

GAMMA = 8  # the paper's
# How many points the painter's prior counts as. Clipped outputs sum to less than probabilities do.
PRIOR_POINTS = {"surf-mlp": 1.2, "surf-svm": 2.5, "surf-knn": 2.5}


def train_mlp(dataset: Dataset, options: SurfMlpOptions) -> Compiled:
    rng = np.random.default_rng(options.seed)
    points = training_points(dataset, options, rng)
    classes = len(dataset.table.classes)
    if options.trainer == "adam":
        steps = options.steps or min(30_000, max(500, len(points.rows) // 12))
        mlp = fit_mlp(points.rows, np.ones(classes), output="clip", hidden=options.hidden, steps=steps, rng=rng)
    else:
        mlp = fit_paper_mlp(points.rows, classes, options, rng=rng)
    return _compiled(mlp, points, dataset=dataset, options=options, rng=rng)


def train_svm(dataset: Dataset, options: SurfSvmOptions) -> Compiled:
    rng = np.random.default_rng(options.seed)
    points = training_points(dataset, options, rng)
    counts = np.bincount(points.rows.labels, minlength=len(dataset.table.classes))
    dataset.require_examples(counts, f"{options.subset} point")
    svm = tuned_svm(points.rows, options, GAMMA)
    return replace(_compiled(svm, points, dataset=dataset, options=options, rng=rng), tolerance=TOLERANCE)


def train_knn(dataset: Dataset, options: SurfKnnOptions) -> Compiled:
    rng = np.random.default_rng(options.seed)
    points = training_points(dataset, options, rng)
    rows = points.rows
    parzen = Parzen.fitted(rows.values, rows.labels, classes=len(dataset.table.classes), k=options.neighbours)
    return replace(_compiled(parzen, points, dataset=dataset, options=options, rng=rng), exceptions=TIES)


def _compiled(
    classifier: Mlp | RbfSvm | Parzen,
    points: Points,
    *,
    dataset: Dataset,
    options: SurfOptions,
    rng: np.random.Generator,
) -> Compiled:
    counts = np.bincount(points.rows.labels, minlength=len(dataset.table.classes))
    painter = _painter(points.bare, options)
    return Compiled(
        graph=classifier.to_onnx(),
        spec=model_spec(dataset, options, extractor=points.extractor, painter=painter, weights=counts),
        source=classifier.memberships,
        probes=[points.rows.thinned(1000, rng).values],
        exceptions=0,
        stored=classifier.stored,
    )


def _painter(bare: np.ndarray, options: SurfOptions) -> Spread:
    """A painter with a prior for each row of the frame, which decides where points are scarce."""
    if not options.upright:  # from above, a row of the frame says nothing
        bare = np.tile(bare.sum(0), (len(bare), 1))
    prior = PRIOR_POINTS[options.method] * bare / np.maximum(bare.sum(1, keepdims=True), 1e-9)
    return Spread(prior=tuple(map(tuple, prior.round(4).tolist())))
