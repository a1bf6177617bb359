"""Any GStreamer pipeline, and Jetson CSI cameras. OpenCV's wheels lack GStreamer, so it runs as a child."""

import atexit
import os
import select
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Generator
from itertools import count

import numpy as np

from ..errors import UnderfootError
from .base import Frame, SensorError, Source, SourceOptions, redacted

LAUNCHER = "gst-launch-1.0"
READ_S = 1.0


class GStreamer(Source):
    """A pipe carries no timestamps, so ages are lower bounds."""

    opening_s = 6.0

    def __init__(self, pipeline: str, options: SourceOptions) -> None:
        self.name = redacted(f"gst:{pipeline}")
        self.size, self.fps = options.size or self.size, options.fps or self.fps
        if not shutil.which(LAUNCHER):
            raise UnderfootError(
                f"{LAUNCHER} is not installed; run: sudo apt install gstreamer1.0-tools gstreamer1.0-plugins-good"
            )
        try:
            self._pipeline = shlex.split(pipeline)
        except ValueError as error:
            raise UnderfootError(f"{self.name}: {error}; check the pipeline's quotes") from None
        # After a decoder, a still scene may repeat exactly.
        self.compressed = any("dec" in word.partition("=")[0] for word in self._pipeline)

    def frames(self) -> Generator[Frame, None, None]:
        width, height = self.size
        # A pipe of its own, since camera drivers print to standard output. BGRx rows need no padding.
        reading, writing = os.pipe()
        caps = f"video/x-raw,format=BGRx,width={width},height={height}"
        tail = f"! videoconvert ! videoscale ! {caps} ! fdsink sync=true fd={writing}"
        with open(reading, "rb", 0) as pipe, tempfile.TemporaryFile() as errors:
            with open(writing, "wb", 0):
                child = subprocess.Popen(
                    [LAUNCHER, "-q", *self._pipeline, *tail.split()],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=errors,
                    pass_fds=[writing],
                    start_new_session=True,  # Ctrl-C is ours to handle
                )
            atexit.register(child.kill)
            try:
                poller = select.poll()
                poller.register(pipe, select.POLLIN)
                for number in count():
                    pixels = np.empty((height, width, 4), np.uint8)
                    unfilled = pixels.reshape(-1).data
                    while unfilled:
                        if not poller.poll(1000 * (READ_S if number else self.opening_s)) or not (
                            got := pipe.readinto(unfilled)
                        ):
                            errors.seek(0)
                            detail = errors.readline(500).decode(errors="replace").strip() or "the pipeline stopped"
                            raise SensorError(f"{self.name}: {redacted(detail)}; try the pipeline with {LAUNCHER}")
                        unfilled = unfilled[got:]
                    yield Frame(pixels, number)
            finally:
                child.kill()
                child.wait()
                atexit.unregister(child.kill)


class JetsonCsi(GStreamer):
    def __init__(self, number: str, options: SourceOptions) -> None:
        if number and not number.isdecimal():
            raise UnderfootError(f"jetson:{number}: expected a sensor's number; see `underfoot cameras`")
        width, height = options.size or self.size
        stages = (
            f"nvarguscamerasrc sensor-id={number or 0}",
            f"video/x-raw(memory:NVMM),framerate={round(options.fps or self.fps)}/1",
            "nvvidconv",
            f"video/x-raw,format=BGRx,width={width},height={height}",
        )
        super().__init__(" ! ".join(stages), options)
        self.name = f"jetson:{number or 0}"
