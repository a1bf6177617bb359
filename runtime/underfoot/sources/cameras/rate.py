"""A source's frame rate: how long a read may take at it, and measuring it where the source does not say."""

from collections import deque
from itertools import pairwise
from statistics import median

from underfoot.sources.base import Source

READ_S = 1.0
READ_PERIODS = 4


def read_s(fps: float) -> float:
    """The longest to wait for a frame, once they have begun to come."""
    return max(READ_S, READ_PERIODS / fps)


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
