"""A thermal camera that shows heat as black."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace

from .base import Frame, Wrapper


class BlackHot(Wrapper):
    """Its frames come out white-hot, as raw counts are."""

    def frames(self) -> Generator[Frame, None, None]:
        with closing(self.inner.frames()) as frames:
            for frame in frames:
                yield frame if frame.pixels is None else replace(frame, pixels=~frame.pixels)
