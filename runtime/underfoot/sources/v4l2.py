"""USB and other V4L2 cameras."""

import time
from collections.abc import Generator
from itertools import count

import cv2

from .base import Frame, SensorError, Source


class Webcam(Source):
    def __init__(self, device: str) -> None:
        self.name = device

    def frames(self) -> Generator[Frame, None, None]:
        camera = cv2.VideoCapture(self.name, cv2.CAP_V4L2)
        try:
            if not camera.isOpened():
                raise SensorError(
                    f"{self.name}: cannot open the camera; check that it is attached, free, and that you are in the group video"
                )
            self.fps = camera.get(cv2.CAP_PROP_FPS) or self.fps
            for number in count():
                ok, pixels = camera.read()
                if not ok:
                    raise SensorError(f"{self.name}: the camera stopped; check its cable")
                stamp = camera.get(cv2.CAP_PROP_POS_MSEC) / 1000
                yield Frame(pixels, number, stamp if 0 <= time.monotonic() - stamp < 60 else None)
        finally:
            camera.release()
