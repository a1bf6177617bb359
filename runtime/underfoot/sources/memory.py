"""Frames that a program has already, or makes itself."""

from collections.abc import Generator, Iterable

import numpy as np

from .base import Frame, Source


class Frames(Source):
    """Arrays as a source. They are read in order and without a drop, like a video file."""

    name = "frames in memory"
    live = False

    def __init__(self, frames: Iterable[np.ndarray]) -> None:
        self.pixels = frames

    def frames(self) -> Generator[Frame, None, None]:
        for number, pixels in enumerate(self.pixels):
            if isinstance(pixels, np.ndarray):  # anything else is reported as a bad frame
                pixels = pixels.copy()  # the program may refill its buffer while this frame waits or is being saved
            yield Frame(pixels, number)
