"""cells-mlp: the paper's network on dense cells."""

import numpy as np
from tqdm import tqdm

from underfoot.extract import CellRows
from underfoot.paint import Interpolate
from underfoot.prefetch import prefetched

from ..augment.views import Views, cells_size
from ..dataset import Dataset
from ..model_writer import Compiled
from .balance import class_weights
from .fit_mlp import fit_mlp
from .options import Options
from .rows import Rows, labelled_rows, sampled

MOST_ROWS = 600_000


def train(dataset: Dataset, options: Options) -> Compiled:
    rng = np.random.default_rng(options.seed)
    extractor = CellRows(*cells_size(dataset, options.upright), options.upright)
    views = Views(dataset, (extractor.width, extractor.height), extractor.upright, options.seed)
    count = options.views or int(np.clip(6 * len(views.scenes), 1500, 4000))
    made = tqdm(
        prefetched(views.view, range(count)),
        "Extracting",
        count,
        unit=" views",
        mininterval=1,
    )
    frames = ((view.pixels, view.labels) for view in made)
    rows = Rows.joined(
        [
            sampled(part, MOST_ROWS / (count * len(features.values)), rng)
            for part, features, _ in labelled_rows(frames, extractor, dataset.planes)
        ]
    )
    counts = np.bincount(rows.labels, minlength=len(dataset.table.classes))
    dataset.require_examples(counts, "whole cell")
    weights = class_weights(counts, 0.25)
    mlp = fit_mlp(rows, weights, "softmax", options.steps or 5 * count, rng)
    spec = options.spec(dataset, extractor, Interpolate(), counts * weights)
    return Compiled(mlp.to_onnx(), spec, mlp.memberships, [rows.thinned(1000, rng).values], exceptions=0)
