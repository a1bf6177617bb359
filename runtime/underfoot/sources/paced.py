"""Files at their recorded pace, as if from a camera."""

import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace

from .base import Frame, Source


class Replay(Source):
    compressed = True
    pause_s = 3600.0  # a gap in a recording is no reason to start it again

    def __init__(self, files: Source, fps: float | None = None) -> None:
        self.name, self._files, self._paced = f"replay:{files.name}", files, fps is not None
        self.size, self.fps = files.size, fps or files.fps
        self.kind, self.recorded = files.kind, files.recorded

    def frames(self) -> Generator[Frame, None, None]:
        start = None
        with closing(self._files.frames()) as frames:
            for frame in frames:
                position = frame.number / self.fps if self._paced or frame.position is None else frame.position
                start = time.monotonic() - position if start is None else start
                time.sleep(max(0, start + position - time.monotonic()))
                if frame.pixels is not None or not frame.recorded:  # a recorded silence is silent again
                    yield replace(frame, time=time.monotonic(), recorded=None)
