"""Network cameras."""

import math
import time
from collections.abc import Generator

import cv2

from underfoot.config.sections import SourceConfig
from underfoot.errors import SensorError, UnderfootError
from underfoot.sources.base import KEY_FRAME_S, Frame
from underfoot.system.address import Address
from underfoot.system.names import is_text
from underfoot.system.redaction import redacted

from .base import Camera

OPEN_MS = 4000
READ_MS = 2000
DRIFT = 1e-3  # how much faster our clock may run than the camera's
MOST_LAG_S = 3.0
MOST_FPS = 240  # a stream that reports more is reporting its clock's rate
LIVE_WAIT_PERIODS = 0.4  # a frame that took this long to come was not waiting in a buffer


class StreamClock:
    """A stream's own times on our clock, taking its quickest frame so far as having had no delay."""

    def __init__(self) -> None:
        self._offset = math.inf
        self._position = 0.0

    def __call__(self, position: float, now: float) -> float:
        """When the frame at this position in the stream, which came just now, was captured."""
        elapsed = position - self._position
        if elapsed < 0:  # the stream has started again
            self._offset = now - position
        else:
            self._offset = min(self._offset + DRIFT * elapsed, now - position)
        self._position = position
        return position + self._offset


class Rtsp(Camera):
    compressed = True
    still_s = KEY_FRAME_S
    opening_s = 8.0  # a stream shows nothing until its next key frame

    def __init__(self, address: Address, settings: SourceConfig) -> None:
        super().__init__(address, settings)
        self._url = f"{address.scheme}:{address.rest}"  # FFmpeg knows the scheme only in lower case
        self.name = redacted(self._url)
        if not is_text(self._url):
            raise UnderfootError(f"{self.name}: expected an address in UTF-8; write other bytes as %E9 and the like")

    def frames(self) -> Generator[Frame, None, None]:
        properties = {
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: OPEN_MS,
            cv2.CAP_PROP_READ_TIMEOUT_MSEC: READ_MS,
            cv2.CAP_PROP_N_THREADS: 1,  # each further decoding thread holds back a frame
        }
        stream = cv2.VideoCapture(self._url, cv2.CAP_FFMPEG, [item for pair in properties.items() for item in pair])
        try:
            if not stream.isOpened():
                raise SensorError(
                    f"{self.name}: cannot open the stream; check its address, its password and the network"
                )
            reported = stream.get(cv2.CAP_PROP_FPS)
            if not self.settings.fps and 0 < reported <= MOST_FPS:
                self.fps = reported
            yield from self._live_frames(stream)
        finally:
            stream.release()

    def _live_frames(self, stream: cv2.VideoCapture) -> Generator[Frame, None, None]:
        clock = StreamClock()
        caught_up = False
        number = 0
        while True:
            asked = time.monotonic()
            if not stream.grab():
                raise SensorError(f"{self.name}: the stream stopped; check the network")
            now = time.monotonic()
            captured = clock(stream.get(cv2.CAP_PROP_POS_MSEC) / 1000, now)
            if now - captured > MOST_LAG_S:
                raise SensorError(f"{self.name}: the stream is {now - captured:.0f} s behind; check the network")
            # Opening buffers frames, which come at once and would pass as fresh. A live one has to be waited for.
            if now - asked > LIVE_WAIT_PERIODS / self.fps:
                caught_up = True
            if caught_up:
                _, pixels = stream.retrieve()
                yield Frame(pixels, number, time=captured, exact=False)
                number += 1
