"""The ground-vehicle paper's training of its network: on half of the rows, until a quarter stops improving."""

import logging
from collections.abc import Iterator
from itertools import islice

import numpy as np
from tqdm import tqdm

from underfoot import UnderfootError
from underfoot_export.graphs.mlp import Mlp
from underfoot_export.training.methods import SurfMlpOptions
from underfoot_export.training.shared.fit_mlp import first_mlp, gradients, standardised
from underfoot_export.training.shared.rows import Rows

from .levenberg import levenberg_marquardt

log = logging.getLogger(__name__)

MOST_LM_WEIGHTS = 12_000  # two matrices of 576 MB
MOST_ROWS = {"lm": 12_000, "rprop": 100_000}
MOST_STEPS = {"lm": 100, "rprop": 2000}
PATIENCE = {"lm": 6, "rprop": 50}  # steps without a better validation error


def rprop(mlp: Mlp, rows: np.ndarray, targets: np.ndarray) -> Iterator[Mlp]:
    """RPROP (Riedmiller and Braun, 1993): a weight's step grows while its gradient keeps its sign, and else shrinks."""
    vector = mlp.vector()
    labels = targets.argmax(1)
    even = np.ones(len(rows), rows.dtype)
    step_sizes = np.full_like(vector, 0.003)
    last_signs = np.zeros_like(vector)
    layers = len(mlp.weights)
    while True:
        found = gradients(mlp, rows, labels, weights=even)
        signs = np.sign(Mlp(found[:layers], found[layers:]).vector())
        agreement = signs * last_signs
        step_sizes = np.clip(step_sizes * np.select([agreement > 0, agreement < 0], [1.2, 0.5], 1), 1e-6, 50)
        last_signs = np.where(agreement < 0, 0, signs)
        vector = (vector - last_signs * step_sizes).astype(rows.dtype)
        mlp = mlp.with_vector(vector)
        yield mlp


def fit_paper_mlp(rows: Rows, classes: int, options: SurfMlpOptions, *, rng: np.random.Generator) -> Mlp:
    rows = rows.thinned(MOST_ROWS[options.trainer], rng)
    values, folded = standardised(rows.values)
    targets = 2 * np.eye(classes, dtype=np.float32)[rows.labels] - 1
    training, validation, test = np.split(rng.permutation(len(rows)), [len(rows) // 2, 3 * len(rows) // 4])
    best = first_mlp((values.shape[1], *options.hidden, classes), "clip", rng)
    if options.trainer == "lm" and best.stored > MOST_LM_WEIGHTS:
        raise UnderfootError(
            f"expected at most {MOST_LM_WEIGHTS:,} weights for Levenberg-Marquardt, found {best.stored:,}; "
            "lower --hidden, or use --trainer rprop"
        )
    optimiser = levenberg_marquardt if options.trainer == "lm" else rprop
    steps = islice(optimiser(best, values[training], targets[training]), options.steps or MOST_STEPS[options.trainer])
    least_error = np.inf
    best_step = 0
    for step, mlp in enumerate(tqdm(steps, "Fitting", unit=" steps", mininterval=1), 1):
        error = mlp.squared_error(values[validation], targets[validation])
        if error < least_error:
            best = mlp
            least_error = error
            best_step = step
        elif step - best_step >= PATIENCE[options.trainer]:
            break
    right = (best.layers(values[test])[-1].argmax(1) == rows.labels[test]).mean()
    log.info("Step %d was the best; it has %.1f%% of the test quarter's points right.", best_step, 100 * right)
    return folded(best)
