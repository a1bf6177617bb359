"""Painting from regions."""

import numpy as np

from underfoot.kernels.regions import fill_regions
from underfoot.model.extract.features import Features, Settings


class Fill(Settings, frozen=True, tag="fill"):
    """Every pixel of a region has the region's memberships."""

    def check(self, classes: int) -> None:
        """No setting depends on the classes."""

    def memberships(self, features: Features, scores: np.ndarray) -> np.ndarray:
        assert features.regions is not None
        return fill_regions(features.regions, scores)

    def sharpened(self, memberships: np.ndarray, features: Features) -> np.ndarray:
        return memberships
