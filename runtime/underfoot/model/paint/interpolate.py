"""Painting from dense cells."""

from typing import Annotated

import msgspec
import numpy as np

from underfoot.kernels.halve import halved
from underfoot.kernels.refine import refine
from underfoot.model.extract.features import Features, Settings


class Interpolate(Settings, frozen=True, tag="interpolate"):
    """Between cells, a pixel takes after those that look like it, so that edges follow the picture."""

    edge_contrast: Annotated[float, msgspec.Meta(ge=0.001, le=100)] = 0.1

    def check(self, classes: int) -> None:
        """No setting depends on the classes."""

    def memberships(self, features: Features, scores: np.ndarray) -> np.ndarray:
        assert features.grid is not None
        if scores.ndim == 4:  # already a grid
            return scores[0]
        return np.ascontiguousarray(scores.T).reshape(-1, *features.grid)

    def sharpened(self, memberships: np.ndarray, features: Features) -> np.ndarray:
        guide = features.guide
        assert guide is not None
        if guide.shape[2] > 2 * memberships.shape[2]:
            guide = halved(guide)
        return refine(memberships, guide, self.edge_contrast)
