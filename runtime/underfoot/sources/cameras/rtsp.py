"""Network cameras."""

import time
from collections.abc import Generator

import cv2

from underfoot.errors import SensorError, UnderfootError
from underfoot.sources.base import KEY_FRAME_S, Frame, Source, SourceOptions
from underfoot.system.addresses import redacted
from underfoot.system.names import is_text

READ_MS = 2000
DRIFT = 1e-3  # how much faster our clock may run than the camera's
MOST_LAG_S = 3.0


class StreamClock:
    """A stream's own times on our clock, taking its quickest frame so far as having had no delay."""

    def __init__(self) -> None:
        self._offset, self._position = float("inf"), 0.0

    def __call__(self, position: float, now: float) -> float:
        elapsed = position - self._position
        self._offset = now - position if elapsed < 0 else min(self._offset + DRIFT * elapsed, now - position)
        self._position = position
        return position + self._offset


class Rtsp(Source):
    compressed = True
    still_s = KEY_FRAME_S
    opening_s = 8.0  # a stream shows nothing until its next key frame

    def __init__(self, address: str, options: SourceOptions) -> None:
        self.name, self._address, self._fps = redacted(address), address, options.fps
        self.fps = options.fps or self.fps
        if not is_text(address):
            raise UnderfootError(f"{self.name}: expected an address in UTF-8; write other bytes as %E9 and the like")

    def frames(self) -> Generator[Frame, None, None]:
        # One decoding thread, since each further one holds back a frame.
        settings = [
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
            4000,
            cv2.CAP_PROP_READ_TIMEOUT_MSEC,
            READ_MS,
            cv2.CAP_PROP_N_THREADS,
            1,
        ]
        stream = cv2.VideoCapture(self._address, cv2.CAP_FFMPEG, settings)
        try:
            if not stream.isOpened():
                raise SensorError(
                    f"{self.name}: cannot open the stream; check its address, its password and the network"
                )
            reported = stream.get(cv2.CAP_PROP_FPS)
            self.fps = self._fps or (reported if 0 < reported <= 240 else self.fps)
            clock, caught_up, number = StreamClock(), False, 0
            while True:
                asked = time.monotonic()
                if not stream.grab():
                    raise SensorError(f"{self.name}: the stream stopped; check the network")
                now = time.monotonic()
                captured = clock(stream.get(cv2.CAP_PROP_POS_MSEC) / 1000, now)
                if now - captured > MOST_LAG_S:
                    raise SensorError(f"{self.name}: the stream is {now - captured:.0f} s behind; check the network")
                # Opening buffers frames, which come at once and would pass as fresh. A live one has to be waited for.
                caught_up = caught_up or now - asked > 0.4 / self.fps
                if caught_up:
                    yield Frame(stream.retrieve()[1], number, captured, exact=False)
                    number += 1
        finally:
            stream.release()
