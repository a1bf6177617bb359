"""The regions of a result: where each lies, and which classes it may be."""

from collections.abc import Sequence

import numpy as np

from underfoot.kernels.regions import measure_regions

from .result import Region

CANDIDATE = 0.2  # the paper names every class above this
MOST_CANDIDATES = 4  # since no more shares than that can be above it


def describe_regions(
    regions: np.ndarray, scores: np.ndarray, *, names: Sequence[str], shape: Sequence[int]
) -> tuple[Region, ...]:
    """Each region that has any pixels, measured in a map of this shape. `scores` has a row for each."""
    height, width = shape
    measures = (measure_regions(regions, len(scores)) * (height * width, width, height)).tolist()
    rankings = np.argsort(-scores).tolist()
    shares = scores.astype(float).round(3).tolist()
    described = []
    for (area, x, y), ranking, share in zip(measures, rankings, shares, strict=True):
        if area:
            likeliest, *others = ranking[:MOST_CANDIDATES]
            candidates = [likeliest, *(label for label in others if share[label] > CANDIDATE)]
            classes = {names[label]: share[label] for label in candidates}
            described.append(Region(area=round(area), x=int(x), y=int(y), classes=classes))
    return tuple(described)
