"""The regions of a result: where each lies, and which classes it may be."""

from collections.abc import Sequence

import numpy as np

from underfoot.kernels.regions import measure_regions

from .result import Region

CANDIDATE = 0.2  # the paper names every class above this
MOST_CANDIDATES = 4


def describe_regions(
    regions: np.ndarray, scores: np.ndarray, *, names: Sequence[str], shape: Sequence[int]
) -> tuple[Region, ...]:
    """Each region that has any pixels, measured in a map of this shape. `scores` has a row for each."""
    height, width = shape
    measures = (measure_regions(regions, len(scores)) * (height * width, width, height)).tolist()
    rankings = np.argsort(-scores)[:, :MOST_CANDIDATES].tolist()
    shares = scores.astype(float).round(3).tolist()
    described = []
    for (area, x, y), ranking, share in zip(measures, rankings, shares, strict=True):
        if not area:
            continue
        classes: dict[str, float] = {}
        for label in ranking:
            if classes and not share[label] > CANDIDATE:
                break
            classes[names[label]] = share[label]
        described.append(Region(round(area), int(x), int(y), classes=classes))
    return tuple(described)
