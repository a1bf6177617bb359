"""Files at their recorded pace, as if from a camera. This is what `replay:` opens."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace

from .base import Frame, Source, Wrapper


class Paced(Wrapper):
    def __init__(self, files: Source, fps: float | None = None) -> None:
        """`fps` overrides the times that the files give."""
        super().__init__(files)
        self.name = f"replay:{files.name}"
        self.live = True
        self.stills = False
        self.compressed = True
        self.count = None
        self.pause_s = 3600.0  # a gap in a recording is no reason to start it again
        self.fps = fps or files.fps
        self._evenly = fps is not None

    def frames(self) -> Generator[Frame, None, None]:
        start = None
        with closing(self.inner.frames()) as frames:
            for frame in frames:
                position = frame.number / self.fps if self._evenly or frame.position is None else frame.position
                if start is None:
                    start = self.clock.now() - position
                self.clock.sleep(start + position - self.clock.now())
                was_silence = frame.pixels is None and not frame.problem
                if not was_silence:
                    yield replace(frame, time=self.clock.now())
