"""Steady labels from frame to frame."""

from dataclasses import replace

import numpy as np

from .kernels.steady import blend
from .labeler import Estimate

KEEP = 0.85  # of the past, in a cell where nothing happens
JUMP = 0.3  # in any class's share
CHANGE = 0.2  # in the picture, relative to its brightness


class Smoother:
    """Averages over time only where neither the picture nor the opinion moves, so that nothing new is delayed."""

    def __init__(self) -> None:
        self._past: tuple[np.ndarray, np.ndarray] | None = None

    def forget(self) -> None:
        self._past = None

    def __call__(self, estimate: Estimate, thumbnail: np.ndarray) -> Estimate:
        if self._past and (self._past[0].shape, self._past[1].shape) == (estimate.memberships.shape, thumbnail.shape):
            memberships = blend(estimate.memberships, self._past[0], thumbnail, self._past[1], KEEP, JUMP, CHANGE)
            estimate = replace(estimate, memberships=memberships)
        self._past = estimate.memberships.copy(), thumbnail  # a copy, since the caller may write to its result
        return estimate
