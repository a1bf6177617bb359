"""cells-mlp: the paper's network on dense cells."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from underfoot.model.extract import CellRows
from underfoot.model.paint import Interpolate
from underfoot_export.augment.cells import from_views
from underfoot_export.augment.views import View, cells_size
from underfoot_export.data.dataset import Dataset
from underfoot_export.graphs.writer import Compiled

from .balance import class_weights
from .fit_mlp import DECAY, fit_mlp
from .options import Options
from .rows import Rows, labelled_rows, sampled

MOST_ROWS = 600_000
BALANCE = 0.25


def train(dataset: Dataset, options: Options) -> Compiled:
    rng = np.random.default_rng(options.seed)
    extractor = CellRows(*cells_size(dataset, options.upright), options.upright)
    count = options.views or int(np.clip(6 * len(dataset.samples), 2000, 4000))
    use = partial(_rows, extractor, dataset.planes, MOST_ROWS / count)
    rows = Rows.joined(list(from_views(use, dataset, extractor, count, options.seed)))
    counts = np.bincount(rows.labels, minlength=len(dataset.table.classes))
    dataset.require_examples(counts, "whole cell")
    weights = class_weights(counts, BALANCE)
    # A few frames are soon learned by heart, and a few strokes sooner.
    decay = 0.3 if dataset.has_strokes else 0.12 if len(dataset.samples) < 100 else DECAY
    steps = options.steps or count * (5 if decay == DECAY else 3)
    mlp = fit_mlp(rows, weights, "softmax", steps, rng, options.hidden, decay)
    spec = options.spec(dataset, extractor, Interpolate(), counts * weights)
    return Compiled(
        mlp.to_onnx(), spec, mlp.memberships, [rows.thinned(1000, rng).values], exceptions=0, stored=mlp.stored
    )


def _rows(extractor: CellRows, planes: int, per_view: float, views: Iterator[View], rng: np.random.Generator) -> Rows:
    found = labelled_rows(((view.pixels, view.labels) for view in views), extractor, planes)
    return Rows.joined([sampled(rows, per_view / max(len(rows), 1), rng) for rows, _, _ in found])
