"""Raspberry Pi cameras, through picamera2."""

import errno
import time
from collections.abc import Generator
from concurrent import futures
from typing import Any

import numpy as np

from underfoot.config.sections import SourceConfig
from underfoot.errors import SensorError, UnderfootError
from underfoot.sources.base import Frame
from underfoot.system.address import Address

from .rate import READ_S, read_s
from .ribbon import Mode, RibbonCamera

STARTING_S = 5.0
FIRST_FRAME_PERIODS = 10  # at every opening, libcamera holds back 8 frames while the exposure settles
WHOLE = 0.99  # of the sensor's area; binning may leave out a few rows


def picamera2_class() -> Any:
    """The class Picamera2, or an error that says how to install it."""
    try:
        from picamera2 import Picamera2
    except Exception as error:  # a clash between binary modules surfaces as any kind of error
        if "numpy" in str(error).lower() or "_ARRAY_API" in str(error):
            remedy = (
                f"it was built for another NumPy than {np.__version__}, which is installed; "
                "on Bookworm, run: pip install 'numpy<2' 'opencv-contrib-python-headless<4.12'"
            )
        else:
            remedy = (
                "run `sudo apt install python3-picamera2`, and make the virtual environment with --system-site-packages"
            )
        raise UnderfootError(f"picamera2 cannot be imported ({str(error)[:120]}); {remedy}") from error
    return Picamera2


class PiCamera(RibbonCamera):
    def __init__(self, address: Address, settings: SourceConfig) -> None:
        super().__init__(address, settings)
        self._first_read_s = READ_S + FIRST_FRAME_PERIODS / self.fps
        self.opening_s = STARTING_S + self._first_read_s
        self._picamera2 = picamera2_class()

    def frames(self) -> Generator[Frame, None, None]:
        camera = None
        try:
            # Each failure of the constructor leaks a file descriptor, so a missing camera must not get that far.
            if self._number >= len(self._picamera2.global_camera_info()):
                raise IndexError
            camera = self._picamera2(self._number)
            if not self._mode_is_settled:  # listing the modes reconfigures the camera, so it comes first, and once
                self._settle_mode(_modes_of(camera))
            camera.configure(self._configuration(camera))
            camera.start()
            yield from self._captures(camera)
        except (IndexError, RuntimeError, OSError, futures.TimeoutError) as error:
            raise self._explained(error) from None
        finally:
            if camera:
                camera.cancel_all_and_flush()  # a capture that timed out is still queued, and would block the stop
                camera.close()

    def _explained(self, error: Exception) -> UnderfootError:
        if isinstance(error, OSError) and error.errno == errno.EMFILE:
            return UnderfootError(
                f"{self.name}: picamera2 has used up the open files in trying a camera that is busy; "
                "stop the program that holds it, and start again"
            )
        cause = "no such camera" if isinstance(error, IndexError) else str(error)
        return SensorError(
            f"{self.name}: {cause or 'the camera stopped'}; "
            "check its ribbon cable, that it is free, and `underfoot cameras`"
        )

    def _configuration(self, camera: Any) -> Any:
        stream = {"size": self.size, "format": "RGB888"}  # which is B, G, R in memory
        settings: dict[str, Any] = {"controls": {"FrameRate": self.fps}, "queue": False}
        if self._mode:
            settings["sensor"] = {"output_size": self._mode.size, "bit_depth": self._mode.bit_depth}
        return camera.create_video_configuration(stream, **settings)

    def _captures(self, camera: Any) -> Generator[Frame, None, None]:
        number = 0
        last_readout = None
        while True:
            wait_s = self._first_read_s if last_readout is None else read_s(self.fps)
            request = camera.capture_request(wait=wait_s)
            try:
                pixels = request.make_array("main")
                metadata = request.get_metadata()
            finally:
                request.release()
            readout = metadata["SensorTimestamp"] / 1e9
            if last_readout is not None:  # the gap tells how many frames went by unread
                period_s = metadata.get("FrameDuration", 1e6 / self.fps) / 1e6
                number += max(1, round((readout - last_readout) / period_s))
            last_readout = readout
            exposure_s = metadata.get("ExposureTime", 0) / 1e6
            captured = readout - exposure_s / 2
            yield Frame(pixels, number, time=captured if captured <= time.monotonic() else None)


def _modes_of(camera: Any) -> list[Mode]:
    """The sensor's modes. A USB camera has none."""
    listed = [mode for mode in camera.sensor_modes if "crop_limits" in mode]
    whole_area = WHOLE * max(map(_area_read, listed), default=0)
    return [
        Mode(
            size=tuple(mode["size"]),
            fps=mode["fps"],
            cropped=_area_read(mode) < whole_area,
            bit_depth=mode["bit_depth"],
        )
        for mode in listed
    ]


def _area_read(mode: dict[str, Any]) -> int:
    _, _, width, height = mode["crop_limits"]
    return width * height
