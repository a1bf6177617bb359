"""The ground-vehicle paper's training of its network: on half of the rows, until a quarter stops improving."""

import logging
from collections.abc import Iterator
from itertools import islice

import numpy as np
from tqdm import tqdm

from underfoot import UnderfootError
from underfoot_export.graphs.mlp import Mlp

from .fit_mlp import first_mlp, gradients, standardised
from .levenberg import levenberg_marquardt
from .options import Options
from .rows import Rows

log = logging.getLogger(__name__)

MOST_LM_WEIGHTS = 12_000  # two matrices of 576 MB
MOST_ROWS = {"lm": 12_000, "rprop": 100_000}
MOST_STEPS = {"lm": 100, "rprop": 2000}
PATIENCE = {"lm": 6, "rprop": 50}  # steps without a better validation error


def rprop(mlp: Mlp, rows: np.ndarray, targets: np.ndarray) -> Iterator[Mlp]:
    """Riedmiller and Braun, 1993: each weight's own step grows while its slope keeps its sign, and else shrinks."""
    vector, labels, even = mlp.vector(), targets.argmax(1), np.ones(len(rows), rows.dtype)
    sizes, last = np.full_like(vector, 0.003), np.zeros_like(vector)
    while True:
        slopes = gradients(mlp, rows, labels, even)
        signs = np.sign(Mlp(slopes[: len(mlp.weights)], slopes[len(mlp.weights) :]).vector())
        sizes = np.clip(sizes * np.select([signs * last > 0, signs * last < 0], [1.2, 0.5], 1), 1e-6, 50)
        last = np.where(signs * last < 0, 0, signs)
        vector = (vector - last * sizes).astype(rows.dtype)
        yield (mlp := mlp.with_vector(vector))


def fit_paper_mlp(rows: Rows, classes: int, options: Options, rng: np.random.Generator) -> Mlp:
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
    trainer = (levenberg_marquardt if options.trainer == "lm" else rprop)(best, values[training], targets[training])
    least, best_step = np.inf, 0
    steps = islice(trainer, options.steps or MOST_STEPS[options.trainer])
    for step, mlp in enumerate(tqdm(steps, "Fitting", unit=" steps", mininterval=1), 1):
        if (error := mlp.squared_error(values[validation], targets[validation])) < least:
            best, least, best_step = mlp, error, step
        elif step - best_step >= PATIENCE[options.trainer]:
            break
    right = (best.layers(values[test])[-1].argmax(1) == rows.labels[test]).mean()
    log.info("Step %d was the best; it has %.1f%% of the test quarter's points right.", best_step, 100 * right)
    return folded(best)
