"""The frame rate of a source that does not say it."""

from collections import deque
from itertools import pairwise
from statistics import median

from .base import Source


class RateMeter:
    def __init__(self) -> None:
        self._arrivals: deque[float] = deque(maxlen=16)

    def note(self, arrived: float) -> None:
        self._arrivals.append(arrived)

    @property
    def fps(self) -> float:
        """At most the usual rate, so that a burst does not shorten any deadline."""
        gaps = [later - earlier for earlier, later in pairwise(self._arrivals.copy())]
        return 1 / max(median(gaps), 1 / Source.fps) if len(gaps) > 1 else Source.fps
