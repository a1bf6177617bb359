"""Changing how likely each class is, without retraining."""

from collections.abc import Mapping

import numpy as np

from underfoot.errors import UnderfootError

from .file import ModelSpec


def prior_weights(spec: ModelSpec, wanted: Mapping[str, float]) -> np.ndarray:
    """By Bayes' rule, the new prior over the trained one. Classes not named share the rest as they did before."""
    names = [entry.name.casefold() for entry in spec.classes]
    trained = np.array(spec.priors or [1 / len(names)] * len(names))
    new, named = trained.copy(), np.zeros(len(names), bool)
    for name, share in wanted.items():
        if name.casefold() not in names:
            raise UnderfootError(
                f"expected a prior for one of {', '.join(entry.name for entry in spec.classes)}, found {name!r}"
            )
        if not 0 <= share <= 1:
            raise UnderfootError(f"expected the prior of {name} to be a share from 0 to 1, found {share}")
        new[names.index(name.casefold())], named[names.index(name.casefold())] = share, True
    if new[named].sum() > 1.001 or (named.all() and not new.any()):
        raise UnderfootError(
            f"expected the priors to add up to 1 at most, and to more than 0, found {new[named].sum():g}"
        )
    if not named.all():
        new[~named] *= max(0, 1 - new[named].sum()) / trained[~named].sum()
    return (new / trained).astype(np.float32)


def reweighed(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Classes are axis 1. Each row keeps its sum, which for a point is how sure it is."""
    weighed = scores * weights.reshape(-1, *[1] * (scores.ndim - 2))
    return weighed / np.maximum(weighed.sum(1, keepdims=True), 1e-30) * scores.sum(1, keepdims=True)
