"""Any GStreamer pipeline. OpenCV's wheels lack GStreamer, so it runs as a child."""

import re
import shlex
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import count

import numpy as np

from underfoot.errors import SensorError, UnderfootError
from underfoot.sources.base import KEY_FRAME_S, Frame, Source, SourceOptions
from underfoot.system.addresses import redacted, scrubbed

from .gst_launch import LAUNCHER, launched, require_launcher
from .rate import RateMeter, read_s

STARTING_S = 5.0
SLOWEST_FPS = 4.0  # that a pipeline is taken to run at unasked; any slower, and it has stalled


class GStreamer(Source):
    """A pipe carries no timestamps, so ages are lower bounds."""

    still_s = KEY_FRAME_S

    def __init__(self, pipeline: str, options: SourceOptions) -> None:
        self.name = redacted(f"gst:{pipeline}")
        self.size, self.fps = options.size or self.size, options.fps or self.fps
        self.opening_s = first_read_s(self.fps)
        require_launcher()
        try:
            self._pipeline = shlex.split(pipeline)
        except ValueError as error:
            raise UnderfootError(f"{self.name}: {error}; check the pipeline's quotes") from None
        self.compressed = _decodes_video(self._pipeline)
        self._paced = options.fps is not None

    def frames(self) -> Generator[Frame, None, None]:
        rate = RateMeter()
        with closing(pipeline_frames(self, self._pipeline, remedy=f"try the pipeline with {LAUNCHER}")) as frames:
            for frame in frames:
                if not self._paced:
                    rate.note(time.monotonic())
                    self.fps = max(rate.fps, SLOWEST_FPS)
                yield frame


def _decodes_video(pipeline: Sequence[str]) -> bool:
    """A video codec may hold a still scene exactly. JPEG and PNG code each frame afresh, with its noise."""
    decoders = [word for word in pipeline if re.fullmatch(r"avdec_\w+|\w*dec(oder|odebin\d*)?", word)]
    # A decoder for any format decodes what the rest of the pipeline names.
    names_pictures = re.search(r"(?i)image/(jpeg|png)|mjpe?g|\.(jpe?g|png)\b", " ".join(pipeline))
    general = [word for word in decoders if "decodebin" in word or word == "nvv4l2decoder"]
    return any(not (names_pictures if word in general else re.search("jpeg|png", word)) for word in decoders)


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
                complaint = scrubbed(launch.complaint(), f"gst:{shlex.join(pipeline)}")
                raise SensorError(f"{source.name}: {complaint}; {remedy}")
            yield Frame(pixels, number)
