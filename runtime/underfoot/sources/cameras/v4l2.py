"""USB and other V4L2 cameras."""

import os
import time
from collections.abc import Generator
from itertools import count

import cv2
import numpy as np

from underfoot.config.sections import SourceConfig
from underfoot.errors import SensorError
from underfoot.sources.base import Frame
from underfoot.system.address import Address
from underfoot.system.names import opencv_name

from .base import Camera

# OpenCV reads this once; by default a stalled read holds the device for 10 s.
os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "2")

OLDEST_STAMP_S = 60.0


def fourcc_code(fourcc: str) -> int:
    """OpenCV's number for a pixel format such as MJPG or Y16."""
    return cv2.VideoWriter.fourcc(*fourcc.ljust(4))


class Webcam(Camera):
    def __init__(self, address: Address, settings: SourceConfig) -> None:
        super().__init__(address, settings)
        self._device = f"/dev/video{address.rest}" if address.rest.isdecimal() else address.rest
        self.name = self._device
        self._shape = (0, 0)  # the rows and columns that the driver settles on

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
            self._note_mode(camera)
            for number in count():
                ok, raw = camera.read()  # isOpened stays true after an unplug
                if not ok:
                    raise SensorError(f"{self.name}: the camera stopped; check its cable")
                pixels = self._unpack(raw)
                if pixels is not None:
                    yield Frame(pixels, number, time=_capture_time(camera))
        finally:
            camera.release()

    def _find(self) -> str:
        """The device to open."""
        return self._device

    def _configure(self, camera: cv2.VideoCapture) -> None:
        settings = self.settings
        if settings.fourcc:
            camera.set(cv2.CAP_PROP_FOURCC, fourcc_code(settings.fourcc))
        if settings.size:
            camera.set(cv2.CAP_PROP_FRAME_WIDTH, settings.size[0])
            camera.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.size[1])
        if settings.fps:
            camera.set(cv2.CAP_PROP_FPS, settings.fps)
        if settings.fourcc == "Y16":  # or OpenCV would silently keep only the high byte
            camera.set(cv2.CAP_PROP_CONVERT_RGB, 0)

    def _note_mode(self, camera: cv2.VideoCapture) -> None:
        self._shape = int(camera.get(cv2.CAP_PROP_FRAME_HEIGHT)), int(camera.get(cv2.CAP_PROP_FRAME_WIDTH))
        reported = camera.get(cv2.CAP_PROP_FPS)
        if reported > 0:
            self.fps = min(reported, self.fps)  # deadlines follow the slower of the two

    def _unpack(self, raw: np.ndarray) -> np.ndarray | None:
        """The frame in what OpenCV read, or None to skip it."""
        height, width = self._shape
        # Some versions of OpenCV hand over what needs no converting as one row of bytes.
        is_one_row = len(raw) == 1 and height > 0 and raw.size % height == 0
        if not is_one_row:
            return raw
        rows = raw.reshape(height, -1)
        if self.settings.fourcc == "Y16":
            return rows.view("<u2")[:, :width]
        if rows.shape[1] >= 3 * width:
            return rows[:, : 3 * width].reshape(height, width, 3)
        return raw


def _capture_time(camera: cv2.VideoCapture) -> float | None:
    """The driver's stamp on the last frame. Most stamp by the monotonic clock; a stamp from any other is of no use."""
    stamp = camera.get(cv2.CAP_PROP_POS_MSEC) / 1000
    age = time.monotonic() - stamp
    return stamp if stamp and 0 <= age < OLDEST_STAMP_S else None
