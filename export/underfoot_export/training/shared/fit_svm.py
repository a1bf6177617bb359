"""Training a one-against-one RBF SVM, with a Platt sigmoid for each pair of classes."""

import logging
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from underfoot_export.graphs.svm import RbfSvm
from underfoot_export.parallel import each
from underfoot_export.training.methods import SvmOptions

from .rows import Rows
from .svm_search import search_svm

log = logging.getLogger(__name__)

FOLDS = 3
NO_FOLD = -1  # for the rows of a class that has too few to share out
TOLERANCE = 0.01  # of its graph, whose float32 sums over thousands of support vectors round more as C grows


def tuned_svm(rows: Rows, options: SvmOptions, usual_gamma: float) -> RbfSvm:
    """An SVM with the user's C and gamma, or with those that a search finds."""
    if not options.svm_search:
        return fit_svm(rows, options.svm_c, options.svm_gamma or usual_gamma)
    search = search_svm(rows)
    log.info("C = %g and gamma = %g are best, with %.1f%% right across folds.", *search.best, np.max(search.accuracy))
    return fit_svm(rows, *search.best)


def fit_svm(rows: Rows, penalty: float, gamma: float) -> RbfSvm:
    """An SVM with probabilities. Every class from 0 up must have a row."""
    folds = _folds(rows.labels)
    parts = [rows, *(rows[folds != fold] for fold in range(FOLDS))]
    svm, *fold_machines = each(partial(_machine, penalty, gamma), parts, "Fitting")
    # Sigmoids need decisions on rows that the machine has not seen, wherever a class has enough.
    decisions = np.empty((len(rows), len(svm.intercepts)))
    for fold, machine in [(NO_FOLD, svm), *enumerate(fold_machines)]:
        decisions[folds == fold] = machine.decisions(rows.values[folds == fold])
    sigmoids = []
    for pair, (first, second) in enumerate(combinations(range(svm.classes), 2)):
        members = np.isin(rows.labels, (first, second))
        sigmoids.append(platt(decisions[members, pair], rows.labels[members] == first))
    return replace(svm, sigmoids=np.transpose(sigmoids))


def platt(decisions: np.ndarray, is_first: np.ndarray) -> tuple[float, float]:
    """A and B of 1 / (1 + exp(A f + B)), fitted to targets that stop short of 0 and 1 (Platt, 1999)."""
    firsts = is_first.sum()
    seconds = len(is_first) - firsts
    targets = np.where(is_first, (firsts + 1) / (firsts + 2), 1 / (seconds + 2))
    # Each row counts as both outcomes, weighed by its target, and so heavily that the penalty on the slope is none.
    weights = 1e6 * np.r_[targets, 1 - targets]
    rows = np.tile(decisions, 2)[:, None]
    fitted = LogisticRegression(tol=1e-8).fit(rows, np.repeat([1, 0], len(decisions)), sample_weight=weights)
    return -fitted.coef_[0, 0], -fitted.intercept_[0]


def _folds(labels: np.ndarray) -> np.ndarray:
    """Each row's fold. A class is cut in row order, so a frame's rows mostly share one."""
    folds = np.full(len(labels), NO_FOLD)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        if len(members) >= FOLDS:
            folds[members] = np.arange(len(members)) * FOLDS // len(members)
    return folds


def _machine(penalty: float, gamma: float, rows: Rows) -> RbfSvm:
    return RbfSvm.from_estimator(SVC(C=penalty, gamma=gamma).fit(rows.values, rows.labels))
