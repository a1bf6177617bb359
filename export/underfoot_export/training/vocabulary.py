"""Learning textons, and the short lists that make finding the nearest one quick."""

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.metrics import pairwise_distances_argmin

from underfoot import UnderfootError
from underfoot.model.extract.textons import Vocabulary

CENTRES, LIST_LENGTH = 64, 64


def learn_vocabulary(responses: np.ndarray, size: int, seed: int, scaled: bool = True) -> Vocabulary:
    """`responses` has a row for each sampled pixel. `scaled` gives its columns equal deviations."""
    if len(responses) < 4 * size:
        raise UnderfootError(
            f"expected at least {4 * size} pixels for {size} textons, found {len(responses)}; add frames, "
            "or lower --textons"
        )
    scales = 1 / np.maximum(responses.std(0), 0.1) if scaled else np.ones(responses.shape[1])
    rows = (responses * scales).astype(np.float32)
    textons, centres = (
        MiniBatchKMeans(
            count, init="random", batch_size=4096, max_iter=8, max_no_improvement=None, n_init=1, random_state=seed
        )
        .fit(rows)
        .cluster_centers_
        for count in (size, min(CENTRES, size))
    )
    # Each centre lists the textons that were nearest for the most of its pixels, and then those nearest to it.
    merit = 1 / (2 + np.linalg.norm(centres[:, None] - textons, axis=2))
    np.add.at(merit, (pairwise_distances_argmin(rows, centres), pairwise_distances_argmin(rows, textons)), 1)
    return Vocabulary.of(scales, textons, centres, np.argsort(-merit, kind="stable")[:, :LIST_LENGTH])


def exhaustive(vocabulary: Vocabulary) -> Vocabulary:
    """The same textons on a single list, which makes the search exact."""
    scales, textons, centres, _ = vocabulary.arrays()
    return Vocabulary.of(scales, textons, centres[:1], np.arange(len(textons)))
