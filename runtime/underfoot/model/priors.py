"""Changing how likely each class is, without retraining."""

from collections.abc import Mapping

import numpy as np

from underfoot.classes import find_label
from underfoot.errors import UnderfootError

from .file import ModelSpec


def prior_weights(spec: ModelSpec, wanted: Mapping[str, float]) -> np.ndarray:
    """Each class's weight by Bayes' rule: its new prior over the trained one.

    Classes that are not named share the rest as they did before.
    """
    count = len(spec.classes)
    trained = np.array(spec.priors or [1 / count] * count)
    new = trained.copy()
    named = np.zeros(count, bool)
    for name, share in wanted.items():
        label = find_label(name, spec.classes)
        if label is None:
            known = ", ".join(entry.name for entry in spec.classes)
            raise UnderfootError(f"expected a prior for one of {known}, found {name!r}")
        if not 0 <= share <= 1:
            raise UnderfootError(f"expected the prior of {name} to be a share from 0 to 1, found {share}")
        new[label] = share
        named[label] = True
    given = new[named].sum()
    if given > 1.001 or (named.all() and not new.any()):
        raise UnderfootError(f"expected the priors to add up to 1 at most, and to more than 0, found {given:g}")
    if not named.all():
        new[~named] *= max(0, 1 - given) / trained[~named].sum()
    return (new / trained).astype(np.float32)


def reweighed(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The scores under those weights. Classes are axis 1. Each row keeps its sum, which says how sure a point is."""
    by_class = weights[:, None, None] if scores.ndim == 4 else weights
    weighed = scores * by_class
    return weighed / np.maximum(weighed.sum(1, keepdims=True), 1e-30) * scores.sum(1, keepdims=True)
