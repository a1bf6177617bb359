"""Training a one-against-one RBF SVM, with a Platt sigmoid for each pair of classes."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from tqdm import tqdm

from ..graphs.svm import RbfSvm
from .rows import Rows

FOLDS = 3


def platt(decisions: np.ndarray, is_first: np.ndarray) -> tuple[float, float]:
    """A and B of 1 / (1 + exp(A f + B)), fitted to targets that stop short of 0 and 1 (Platt, 1999)."""
    firsts, seconds = is_first.sum(), (~is_first).sum()
    targets = np.where(is_first, (firsts + 1) / (firsts + 2), 1 / (seconds + 2))
    outcomes = np.repeat([1, 0], len(decisions))
    fitted = LogisticRegression(C=1e6, tol=1e-8).fit(
        np.tile(decisions, 2)[:, None], outcomes, np.r_[targets, 1 - targets]
    )
    return -fitted.coef_[0, 0], -fitted.intercept_[0]


def fit_svm(rows: Rows, penalty: float, gamma: float) -> RbfSvm:
    """Every class from 0 up must have a row."""

    def fit(part: Rows) -> RbfSvm:
        return RbfSvm.from_estimator(SVC(C=penalty, gamma=gamma).fit(part.values, part.labels))

    # Each class is cut in row order, so a frame's rows mostly share a fold.
    folds = np.empty(len(rows), int)
    for label in np.unique(rows.labels):
        members = rows.labels == label
        folds[members] = np.arange(members.sum()) * FOLDS // members.sum() if members.sum() >= FOLDS else -1
    with tqdm(desc="Fitting", total=FOLDS + 1, unit=" machines") as progress:
        svm = fit(rows)
        progress.update()
        # Sigmoids need decisions on rows that the machine has not seen, wherever a class has enough.
        decisions = np.empty((len(rows), len(svm.intercepts)))
        decisions[folds == -1] = svm.decisions(rows.values[folds == -1])
        for fold in range(FOLDS):
            decisions[folds == fold] = fit(rows[folds != fold]).decisions(rows.values[folds == fold])
            progress.update()
    sigmoids = []
    for pair, (first, second) in enumerate(combinations(range(svm.classes), 2)):
        members = np.isin(rows.labels, (first, second))
        sigmoids.append(platt(decisions[members, pair], rows.labels[members] == first))
    return replace(svm, sigmoids=np.transpose(sigmoids))
