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
    """A frame rate, from the times at which the last few frames came."""

    def __init__(self) -> None:
        self._arrivals: deque[float] = deque(maxlen=16)

    def note(self, arrived: float) -> None:
        self._arrivals.append(arrived)

    @property
    def fps(self) -> float:
        """The median rate, but at most the usual one, so that a burst does not shorten any deadline."""
        arrivals = self._arrivals.copy()  # another thread may be noting one
        gaps = [later - earlier for earlier, later in pairwise(arrivals)]
        if len(gaps) < 2:
            return Source.fps
        return 1 / max(median(gaps), 1 / Source.fps)
