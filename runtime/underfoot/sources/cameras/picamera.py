"""Raspberry Pi cameras, through picamera2."""

import errno
import time
from collections.abc import Generator
from concurrent import futures
from typing import Any

from underfoot.errors import SensorError, UnderfootError
from underfoot.sources.base import Frame, SourceOptions

from .rate import READ_S, read_s
from .ribbon import Mode, RibbonCamera

STARTING_S = 5.0
FIRST_FRAME_PERIODS = 10  # at every opening, libcamera holds back 8 frames while the exposure settles
WHOLE = 0.99  # of the sensor's area; binning may leave out a few rows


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


class PiCamera(RibbonCamera):
    def __init__(self, number: str, options: SourceOptions) -> None:
        super().__init__("picamera2", number, options)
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
            if isinstance(error, OSError) and error.errno == errno.EMFILE:
                raise UnderfootError(
                    f"{self.name}: picamera2 has used up the open files in trying a camera that is busy; "
                    "stop the program that holds it, and start again"
                ) from None
            detail = "no such camera" if isinstance(error, IndexError) else str(error) or "the camera stopped"
            raise SensorError(
                f"{self.name}: {detail}; check its ribbon cable, that it is free, and `underfoot cameras`"
            ) from None
        finally:
            if camera:
                camera.cancel_all_and_flush()  # a capture that timed out is still queued, and would block the stop
                camera.close()

    def _configuration(self, camera: Any) -> Any:
        stream = {"size": self.size, "format": "RGB888"}  # which is B, G, R in memory
        settings: dict[str, Any] = {"controls": {"FrameRate": self.fps}, "queue": False}
        if self._mode:
            settings["sensor"] = {"output_size": self._mode.size, "bit_depth": self._mode.bit_depth}
        return camera.create_video_configuration(stream, **settings)

    def _captures(self, camera: Any) -> Generator[Frame, None, None]:
        number, previous = 0, None
        while True:
            request = camera.capture_request(wait=self._first_read_s if previous is None else read_s(self.fps))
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


def _modes_of(camera: Any) -> list[Mode]:
    """A USB camera has none. `crop_limits` is the x, y, width and height of what a mode reads from the sensor."""
    listed = [mode for mode in camera.sensor_modes if "crop_limits" in mode]
    areas = [mode["crop_limits"][2] * mode["crop_limits"][3] for mode in listed]
    return [
        Mode(size=tuple(mode["size"]), fps=mode["fps"], cropped=area < WHOLE * max(areas), bit_depth=mode["bit_depth"])
        for mode, area in zip(listed, areas, strict=True)
    ]
