"""An RBF SVM's accuracy for each C and gamma, by cross-validation with each frame whole in one fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from underfoot import UnderfootError
from underfoot_export.parallel import each

from .rows import Rows

# The ground-vehicle paper's.
PENALTIES = tuple(2.0**power for power in range(-1, 8))
GAMMAS = tuple(2.0**power for power in range(-4, 6))
FOLDS = 3
MOST_ROWS = 6000  # a kernel matrix is shared by all values of C, and must fit each worker


@dataclass(frozen=True)
class Search:
    penalties: Sequence[float]
    gammas: Sequence[float]
    accuracy: list[list[float]]  # percent, by gamma and then by C

    @property
    def best(self) -> tuple[float, float]:
        """The C and the gamma with the best accuracy."""
        row, column = divmod(int(np.argmax(self.accuracy)), len(self.penalties))
        return self.penalties[column], self.gammas[row]


def search_svm(
    rows: Rows, penalties: Sequence[float] = PENALTIES, gammas: Sequence[float] = GAMMAS, *, folds: int = FOLDS
) -> Search:
    rows = rows.thinned(MOST_ROWS, np.random.default_rng(0))
    frames, ranks = np.unique(rows.frames, return_inverse=True)
    if len(frames) < 2:
        raise UnderfootError("expected at least two labelled frames for cross-validation, found one; label more")
    folds = min(folds, len(frames))
    held = [ranks * folds // len(frames) == fold for fold in range(folds)]  # in blocks, since neighbours look alike
    with threadpool_limits(1):
        right = list(each(partial(_right, rows, penalties), list(product(gammas, held)), "Searching"))
    right_in_all_folds = np.reshape(right, (len(gammas), folds, len(penalties))).sum(1)
    return Search(penalties, gammas, (100 * right_in_all_folds / len(rows)).tolist())


def _right(rows: Rows, penalties: Sequence[float], task: tuple[float, np.ndarray]) -> list[int]:
    """For each C, how many rows of one fold are classified rightly."""
    gamma, held = task
    known = rows[~held]
    unseen = rows[held]
    if len(np.unique(known.labels)) < 2:
        return [int((unseen.labels == known.labels[0]).sum())] * len(penalties)
    within = rbf_kernel(known.values.astype(float), known.values, gamma)
    across = rbf_kernel(unseen.values.astype(float), known.values, gamma)
    machines = (SVC(C=penalty, kernel="precomputed").fit(within, known.labels) for penalty in penalties)
    return [int((machine.predict(across) == unseen.labels).sum()) for machine in machines]
