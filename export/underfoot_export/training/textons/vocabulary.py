"""Learning textons, and the short lists that make finding the nearest one quick."""

from typing import Any

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.metrics import pairwise_distances_argmin
from threadpoolctl import threadpool_limits

from underfoot import UnderfootError
from underfoot.model.extract.textons import Vocabulary

CENTRES = 64
LIST_LENGTH = 64


class QuickChoices(np.random.RandomState):
    """The same random numbers, with the chances of repeated weighted draws added up only once.

    scikit-learn draws each batch by the weights of all rows, and summing those takes longer than the clustering.
    """

    _chances: Any = None
    _cumulative: np.ndarray

    def choice(self, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
        if p is None or not replace or not isinstance(a, int):
            return super().choice(a, size, replace=replace, p=p)
        if p is not self._chances:
            self._chances = p
            self._cumulative = np.cumsum(p, dtype=np.float64)
            self._cumulative /= self._cumulative[-1]
        return self._cumulative.searchsorted(self.random_sample(size), side="right")


def learn_vocabulary(responses: np.ndarray, size: int, seed: int, *, scaled: bool = True) -> Vocabulary:
    """A vocabulary for `responses`, which has a row for each sampled pixel. `scaled` evens out its columns."""
    if len(responses) < 4 * size:
        raise UnderfootError(
            f"expected at least {4 * size} pixels for {size} textons, found {len(responses)}; add frames, "
            "or lower --textons"
        )
    scales = 1 / np.maximum(responses.std(0), 0.1) if scaled else np.ones(responses.shape[1])
    rows = (responses * scales).astype(np.float32)
    textons = _cluster_centres(rows, size, seed)
    centres = _cluster_centres(rows, min(CENTRES, size), seed)
    # Each centre lists the textons that were nearest for the most of its pixels, and then those nearest to it.
    merit = 1 / (2 + np.linalg.norm(centres[:, None] - textons, axis=2))
    np.add.at(merit, (pairwise_distances_argmin(rows, centres), pairwise_distances_argmin(rows, textons)), 1)
    lists = np.argsort(-merit, kind="stable")[:, :LIST_LENGTH]
    return Vocabulary.of(scales, textons, centres, lists)


def _cluster_centres(rows: np.ndarray, count: int, seed: int) -> np.ndarray:
    k_means = MiniBatchKMeans(
        count,
        init="random",
        batch_size=4096,
        max_iter=8,
        max_no_improvement=None,
        n_init=1,
        random_state=QuickChoices(seed),
    )
    with threadpool_limits(1):  # a batch is too small to share, and waiting threads would spin
        return k_means.fit(rows).cluster_centers_


def exhaustive(vocabulary: Vocabulary) -> Vocabulary:
    """The same textons on a single list, which makes the search exact."""
    scales, textons, centres, _ = vocabulary.arrays()
    return Vocabulary.of(scales, textons, centres[:1], np.arange(len(textons)))
