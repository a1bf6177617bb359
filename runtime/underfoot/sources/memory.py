"""Frames that a program has already, or makes itself."""

from collections.abc import Generator, Iterable
from typing import Any

import numpy as np

from underfoot.frames import Measure

from .base import Frame, Source


class Frames(Source):
    """Arrays as a source. They are read in order and without a drop, like a video file."""

    name = "frames in memory"
    live = False

    def __init__(
        self,
        frames: Iterable[np.ndarray],
        depths: Iterable[np.ndarray | None] | None = None,
        points: Iterable[np.ndarray | None] | None = None,
    ) -> None:
        """`depths` and `points` have an array for each frame, as `Measure` describes them."""
        self.pixels = frames
        self.depths = depths
        self.points = points
        self.sensors = tuple(name for name, given in (("depth", depths), ("points", points)) if given is not None)

    def frames(self) -> Generator[Frame, None, None]:
        depths, points = (iter(() if given is None else given) for given in (self.depths, self.points))
        for number, pixels in enumerate(self.pixels):
            measure = Measure(depth=_own(next(depths, None)), points=_own(next(points, None)))
            yield Frame(_own(pixels), number, measure=measure if self.sensors else None)


def _own(array: Any) -> Any:
    """The program may refill its buffer while a frame waits or is being saved. The loop refuses what is no array."""
    return array.copy() if isinstance(array, np.ndarray) else array
