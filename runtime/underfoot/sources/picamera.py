"""Raspberry Pi cameras, through picamera2."""

import time
from collections.abc import Generator
from concurrent import futures
from typing import Any

from ..errors import UnderfootError
from .base import Frame, SensorError, Source, SourceOptions

READ_S = 1.0


def picamera2_class() -> Any:
    try:
        from picamera2 import Picamera2
    except Exception as error:  # a clash between binary modules surfaces as any kind of error
        if "numpy" in str(error).lower() or "_ARRAY_API" in str(error):
            remedy = "it needs numpy 1, so run: pip install 'numpy<2' 'opencv-contrib-python-headless<4.12'"
        else:
            remedy = (
                "run `sudo apt install python3-picamera2`, and make the virtual environment with --system-site-packages"
            )
        raise UnderfootError(f"picamera2 cannot be imported ({str(error)[:120]}); {remedy}") from None
    return Picamera2


class PiCamera(Source):
    opening_s = 6.0

    def __init__(self, number: str, options: SourceOptions) -> None:
        if number and not number.isdecimal():
            raise UnderfootError(f"picamera2:{number}: expected a camera's number; see `underfoot cameras`")
        self.name, self._number = f"picamera2:{number or 0}", int(number or 0)
        self.size, self.fps = options.size or self.size, options.fps or self.fps
        self._open = picamera2_class()

    def frames(self) -> Generator[Frame, None, None]:
        camera = None
        try:
            camera = self._open(self._number)
            # "RGB888" is B, G, R in memory.
            stream = {"size": self.size, "format": "RGB888"}
            camera.configure(camera.create_video_configuration(stream, controls={"FrameRate": self.fps}, queue=False))
            camera.start()
            yield from self._captures(camera)
        except (IndexError, RuntimeError, OSError, futures.TimeoutError) as error:
            detail = "no such camera" if isinstance(error, IndexError) else str(error) or "the camera stopped"
            raise SensorError(
                f"{self.name}: {detail}; check its ribbon cable, that it is free, and `underfoot cameras`"
            ) from None
        finally:
            if camera:
                camera.cancel_all_and_flush()  # a capture that timed out is still queued, and would block the stop
                camera.close()

    def _captures(self, camera: Any) -> Generator[Frame, None, None]:
        number, previous = 0, None
        while True:
            request = camera.capture_request(wait=READ_S)
            try:
                pixels, metadata = request.make_array("main"), request.get_metadata()
            finally:
                request.release()
            readout = metadata["SensorTimestamp"] / 1e9
            if previous is not None:  # the gap tells how many frames went by unread
                number += max(1, round((readout - previous) * 1e6 / metadata.get("FrameDuration", 1e6 / self.fps)))
            previous = readout
            exposed = readout - metadata.get("ExposureTime", 0) / 2e6
            yield Frame(pixels, number, exposed if exposed <= time.monotonic() else None)
