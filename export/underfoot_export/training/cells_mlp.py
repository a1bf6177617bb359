"""cells-mlp: the paper's network on dense cells."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from underfoot.model.extract import CellRows
from underfoot.model.paint import Interpolate
from underfoot_export.augment.cells import from_views
from underfoot_export.augment.views import Augmented, cells_size
from underfoot_export.data.dataset import Dataset
from underfoot_export.graphs.writer import Compiled

from .methods import CellsMlpOptions
from .shared.balance import class_weights
from .shared.fit_mlp import DECAY, fit_mlp
from .shared.rows import Rows, labelled_rows, sampled
from .shared.spec import model_spec

MOST_ROWS = 600_000
BALANCE = 0.25


def train(dataset: Dataset, options: CellsMlpOptions) -> Compiled:
    rng = np.random.default_rng(options.seed)
    extractor = CellRows(*cells_size(dataset, options.upright), options.upright)
    views = options.views or int(np.clip(6 * len(dataset.samples), 2000, 4000))
    rows_of = partial(_rows, extractor=extractor, planes=dataset.planes, per_view=MOST_ROWS / views)
    rows = Rows.joined(from_views(rows_of, dataset, extractor, count=views, seed=options.seed))
    counts = np.bincount(rows.labels, minlength=len(dataset.table.classes))
    dataset.require_examples(counts, "whole cell")

    weights = class_weights(counts, BALANCE)
    decay, steps_per_view = _schedule(dataset)
    mlp = fit_mlp(
        rows,
        weights,
        output="softmax",
        hidden=options.hidden,
        steps=options.steps or views * steps_per_view,
        decay=decay,
        rng=rng,
    )
    return Compiled(
        graph=mlp.to_onnx(),
        spec=model_spec(dataset, options, extractor=extractor, painter=Interpolate(), weights=counts * weights),
        source=mlp.memberships,
        probes=[rows.thinned(1000, rng).values],
        exceptions=0,
        stored=mlp.stored,
    )


def _schedule(dataset: Dataset) -> tuple[float, int]:
    """The weight decay, and the steps for each view. A few frames are soon learned by heart, and strokes sooner."""
    if dataset.has_strokes:
        return 0.3, 3
    if len(dataset.samples) < 100:
        return 0.12, 3
    return DECAY, 5


def _rows(
    views: Iterator[Augmented], rng: np.random.Generator, *, extractor: CellRows, planes: int, per_view: float
) -> Rows:
    found = labelled_rows(((view.pixels, view.labels) for view in views), extractor, planes)
    return Rows.joined(sampled(rows, per_view / max(len(rows), 1), rng) for rows, _, _ in found)
