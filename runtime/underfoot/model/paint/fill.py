"""Painting from regions."""

from collections.abc import Sequence

import numpy as np

from underfoot.kernels.regions import fill_regions, measure_regions
from underfoot.model.extract.features import Features, Settings
from underfoot.model.result import Region

CANDIDATE = 0.2  # the paper names every class above this


class Fill(Settings, frozen=True, tag="fill"):
    """Every pixel of a region has the region's memberships."""

    def check(self, classes: int) -> None:
        """No setting depends on the classes."""

    def memberships(self, features: Features, scores: np.ndarray) -> np.ndarray:
        assert features.regions is not None
        return fill_regions(features.regions, scores)

    def sharpened(self, memberships: np.ndarray, features: Features) -> np.ndarray:
        return memberships


def describe_regions(
    regions: np.ndarray, scores: np.ndarray, names: Sequence[str], shape: Sequence[int]
) -> tuple[Region, ...]:
    height, width = shape
    measures = (measure_regions(regions, len(scores)) * (height * width, width, height)).tolist()
    ranked = zip(measures, np.argsort(-scores).tolist(), scores.astype(float).round(3).tolist(), strict=True)
    return tuple(
        Region(
            round(area),
            int(x),
            int(y),
            {names[k]: shares[k] for k in order[:4] if shares[k] > CANDIDATE or k == order[0]},
        )
        for (area, x, y), order, shares in ranked
        if area
    )
