"""Any GStreamer pipeline. OpenCV's wheels lack GStreamer, so it runs as a child."""

import shlex
from collections.abc import Generator, Sequence
from itertools import count

import numpy as np

from ..errors import UnderfootError
from .base import Frame, SensorError, Source, SourceOptions, redacted
from .gst_launch import LAUNCHER, launched, require_launcher

STARTING_S = 5.0
READ_S = 1.0
READ_PERIODS = 4


class GStreamer(Source):
    """A pipe carries no timestamps, so ages are lower bounds."""

    def __init__(self, pipeline: str, options: SourceOptions) -> None:
        self.name = redacted(f"gst:{pipeline}")
        self.size, self.fps = options.size or self.size, options.fps or self.fps
        self.opening_s = first_read_s(self.fps)
        require_launcher()
        try:
            self._pipeline = shlex.split(pipeline)
        except ValueError as error:
            raise UnderfootError(f"{self.name}: {error}; check the pipeline's quotes") from None
        # After a decoder, a still scene may repeat exactly.
        self.compressed = any("dec" in word.partition("=")[0] for word in self._pipeline)

    def frames(self) -> Generator[Frame, None, None]:
        return pipeline_frames(self, self._pipeline, remedy=f"try the pipeline with {LAUNCHER}")


def read_s(fps: float) -> float:
    return max(READ_S, READ_PERIODS / fps)


def first_read_s(fps: float) -> float:
    return STARTING_S + read_s(fps)


def pipeline_frames(source: Source, pipeline: Sequence[str], remedy: str) -> Generator[Frame, None, None]:
    """What the pipeline gives, at the source's size."""
    width, height = source.size
    caps = f"video/x-raw,format=BGRx,width={width},height={height}"  # BGRx rows need no padding
    with launched([*pipeline, "!", "videoconvert", "!", "videoscale", "!", caps]) as launch:
        for number in count():
            pixels = np.empty((height, width, 4), np.uint8)
            wait_s = read_s(source.fps) if number else first_read_s(source.fps)
            if not launch.fill(pixels.reshape(-1).data, wait_s):
                raise SensorError(f"{source.name}: {redacted(launch.complaint())}; {remedy}")
            yield Frame(pixels, number)
