"""Painting from scattered points."""

from typing import Annotated

import msgspec
import numpy as np

from underfoot.kernels.spread import spread
from underfoot.model.extract.features import Features, Settings

ROWS = 24
COLUMNS = 32
_Share = Annotated[float, msgspec.Meta(ge=0, le=1000)]


class Spread(Settings, frozen=True, tag="spread"):
    """Each point spreads its whole membership vector around it, further the larger its scale."""

    radius: Annotated[float, msgspec.Meta(ge=1, le=4096)] = 70.0  # up and down, in pixels of the working picture
    radius_per_scale: _Share = 2.0
    stretch: Annotated[float, msgspec.Meta(ge=0.1, le=10)] = 1.6  # ground runs sideways more than up and down
    # What each grid row tends to hold where points are scarce, in points' worth for each class.
    prior: Annotated[tuple[tuple[_Share, ...], ...], msgspec.Meta(max_length=ROWS)] = ()

    def check(self, classes: int) -> None:
        if self.prior and (len(self.prior) != ROWS or any(len(row) != classes for row in self.prior)):
            raise ValueError(f"the painter's prior must have {ROWS} rows of {classes} values")

    def memberships(self, features: Features, scores: np.ndarray) -> np.ndarray:
        assert features.points is not None
        grid = np.zeros((scores.shape[1], ROWS, COLUMNS), np.float32)
        if not len(scores):  # with no point at all, the prior alone would be a guess
            return grid
        if self.prior:
            grid[:] = np.array(self.prior, np.float32).T[..., None]
        _, height, width = features.picture.shape
        spread(
            points=features.points,
            scores=scores,
            cell=(width / COLUMNS, height / ROWS),
            radius=(float(self.radius), float(self.radius_per_scale)),
            stretch=float(self.stretch),
            memberships=grid,
        )
        return grid

    def sharpened(self, memberships: np.ndarray, features: Features) -> np.ndarray:
        return memberships
