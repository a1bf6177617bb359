"""USB and other V4L2 cameras."""

import os
import time
from collections.abc import Generator
from itertools import count

import cv2
import numpy as np

from underfoot.errors import SensorError
from underfoot.sources.base import Frame, Source, SourceOptions
from underfoot.system.names import opencv_name

# OpenCV reads this once; by default a stalled read holds the device for 10 s.
os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "2")


class Webcam(Source):
    def __init__(self, device: str, options: SourceOptions) -> None:
        self._device = f"/dev/video{device}" if device.isdecimal() else device
        self.name, self._options = self._device, options
        self.size, self.fps = options.size or self.size, options.fps or self.fps

    def frames(self) -> Generator[Frame, None, None]:
        with opencv_name(self._find()) as name:
            camera = cv2.VideoCapture(name, cv2.CAP_V4L2)
        try:
            if not camera.isOpened():
                raise SensorError(
                    f"{self.name}: cannot open the camera; check that `underfoot cameras` lists it, that it is free, "
                    "and that you are in the group video"
                )
            self._configure(camera)
            self._shape = int(camera.get(cv2.CAP_PROP_FRAME_HEIGHT)), int(camera.get(cv2.CAP_PROP_FRAME_WIDTH))
            reported = camera.get(cv2.CAP_PROP_FPS)
            self.fps = min(reported, self.fps) if reported > 0 else self.fps  # deadlines follow the slower of the two
            for number in count():
                ok, raw = camera.read()  # isOpened stays true after an unplug
                if not ok:
                    raise SensorError(f"{self.name}: the camera stopped; check its cable")
                stamp = camera.get(cv2.CAP_PROP_POS_MSEC) / 1000
                if (pixels := self._unpack(raw)) is not None:
                    # Most drivers stamp by the monotonic clock; a stamp from any other is of no use.
                    yield Frame(pixels, number, stamp if stamp and 0 <= time.monotonic() - stamp < 60 else None)
        finally:
            camera.release()

    def _find(self) -> str:
        return self._device

    def _configure(self, camera: cv2.VideoCapture) -> None:
        if self._options.fourcc:
            camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*self._options.fourcc.ljust(4)))
        if self._options.size:
            camera.set(cv2.CAP_PROP_FRAME_WIDTH, self._options.size[0])
            camera.set(cv2.CAP_PROP_FRAME_HEIGHT, self._options.size[1])
        if self._options.fps:
            camera.set(cv2.CAP_PROP_FPS, self._options.fps)
        if self._options.fourcc == "Y16":  # or OpenCV would silently keep only the high byte
            camera.set(cv2.CAP_PROP_CONVERT_RGB, 0)

    def _unpack(self, raw: np.ndarray) -> np.ndarray | None:
        """None skips the frame."""
        height, width = self._shape
        if len(raw) > 1 or not height or raw.size % height:
            return raw
        # Some versions of OpenCV hand over what needs no converting as one row of bytes.
        rows = raw.reshape(height, -1)
        if self._options.fourcc == "Y16":
            return rows.view("<u2")[:, :width]
        return rows[:, : 3 * width].reshape(height, width, 3) if rows.shape[1] >= 3 * width else raw
