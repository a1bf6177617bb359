"""Any GStreamer pipeline. OpenCV's wheels lack GStreamer, so it runs as a child."""

import re
import shlex
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import count

import numpy as np

from underfoot.camera.mounting import Mounting
from underfoot.config.sections import SourceConfig
from underfoot.errors import SensorError, UnderfootError
from underfoot.sources.base import KEY_FRAME_S, Frame, Source
from underfoot.system.address import Address
from underfoot.system.redaction import scrubbed

from .base import Camera
from .gst_launch import LAUNCHER, launched, require_launcher
from .rate import RateMeter, read_s

STARTING_S = 5.0
SLOWEST_FPS = 4.0  # that a pipeline is taken to run at unasked; any slower, and it has stalled
_DECODER = re.compile(r"avdec_\w+|\w*dec(oder|odebin\d*)?")
_PICTURE_FORMAT = re.compile(r"(?i)image/(jpeg|png)|mjpe?g|\.(jpe?g|png)\b")


class GStreamer(Camera):
    """A pipeline's frames, through a pipe. That carries no timestamps, so ages are lower bounds."""

    still_s = KEY_FRAME_S

    def __init__(self, address: Address, settings: SourceConfig) -> None:
        super().__init__(address, settings)
        self.opening_s = first_read_s(self.fps)
        require_launcher()
        try:
            self._pipeline = shlex.split(address.rest)
        except ValueError as error:
            raise UnderfootError(f"{self.name}: {error}; check the pipeline's quotes") from None
        self.compressed = _decodes_video(self._pipeline)

    @classmethod
    def picture_size(cls, address: Address, settings: SourceConfig, mounting: Mounting) -> tuple[int, int]:
        return settings.size or cls.size  # whatever the pipeline gives is scaled to this

    def frames(self) -> Generator[Frame, None, None]:
        rate = RateMeter()
        with closing(pipeline_frames(self, self._pipeline, remedy=f"try the pipeline with {LAUNCHER}")) as frames:
            for frame in frames:
                if self.settings.fps is None:
                    rate.note(time.monotonic())
                    self.fps = max(rate.fps, SLOWEST_FPS)
                yield frame


def _decodes_video(pipeline: Sequence[str]) -> bool:
    """Whether it has a video codec, which may hold a still scene exactly. JPEG and PNG code each frame afresh."""
    names_pictures = _PICTURE_FORMAT.search(" ".join(pipeline))
    for decoder in filter(_DECODER.fullmatch, pipeline):
        # A decoder for any format decodes what the rest of the pipeline names.
        takes_any_format = "decodebin" in decoder or decoder == "nvv4l2decoder"
        decodes_pictures = names_pictures if takes_any_format else re.search("jpeg|png", decoder)
        if not decodes_pictures:
            return True
    return False


def first_read_s(fps: float) -> float:
    """The longest to wait for a pipeline's first frame."""
    return STARTING_S + read_s(fps)


def pipeline_frames(source: Source, pipeline: Sequence[str], remedy: str) -> Generator[Frame, None, None]:
    """What the pipeline gives, at the source's size."""
    width, height = source.size
    caps = f"video/x-raw,format=BGRx,width={width},height={height}"  # BGRx rows need no padding
    with launched([*pipeline, "!", "videoconvert", "!", "videoscale", "!", caps]) as launch:
        launch.widen_pipe(frame_bytes=4 * width * height)
        for number in count():
            pixels = np.empty((height, width, 4), np.uint8)
            wait_s = read_s(source.fps) if number else first_read_s(source.fps)
            if not launch.fill(pixels.reshape(-1).data, wait_s):
                complaint = scrubbed(launch.complaint(), f"gst:{shlex.join(pipeline)}")
                raise SensorError(f"{source.name}: {complaint}; {remedy}")
            yield Frame(pixels, number)
