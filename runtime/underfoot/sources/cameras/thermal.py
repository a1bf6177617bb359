"""Thermal cameras over USB, as raw 16-bit counts."""

from dataclasses import replace

import cv2
import numpy as np

from underfoot.errors import SensorError, UnderfootError
from underfoot.sources.base import SourceOptions

from .usb import video_devices
from .v4l2 import Webcam


class Thermal(Webcam):
    kind = "thermal"
    pause_s = 2.5  # the shutter closes for about a second to correct the sensor
    scheme: str
    usb_id: str
    picture_size: tuple[int, int]  # without telemetry or preview
    fourcc = "Y16"

    def __init__(self, device: str, options: SourceOptions) -> None:
        super().__init__(device, replace(options, size=options.size or self.size, fourcc=self.fourcc))
        self.name = f"{self.scheme}:{self._device}"

    def _find(self) -> str:
        # Looked up at each opening, since replugging may change the number.
        path = self._device or next((device.path for device in video_devices() if device.usb_id == self.usb_id), None)
        if path is None:
            raise SensorError(f"{self.name} no USB device {self.usb_id} is attached; see `underfoot cameras`")
        return path

    def _configure(self, camera: cv2.VideoCapture) -> None:
        super()._configure(camera)
        camera.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        if int(camera.get(cv2.CAP_PROP_FOURCC)) != cv2.VideoWriter.fourcc(*self.fourcc.ljust(4)):
            raise UnderfootError(
                f"{self.name}: expected the format {self.fourcc}, found another; "
                "check the device with `underfoot cameras`"
            )

    def _unpack(self, raw: np.ndarray) -> np.ndarray | None:
        if raw.nbytes != 2 * self._shape[0] * self._shape[1]:
            raise SensorError(
                f"{self.name}: expected 16 bits for each of {self._shape[1]}x{self._shape[0]} pixels, "
                f"found {raw.shape} of {raw.dtype}; check the device"
            )
        return self._picture(raw.reshape(-1).view("<u2").reshape(self._shape))

    def _picture(self, rows: np.ndarray) -> np.ndarray | None:
        raise NotImplementedError


class Lepton(Thermal):
    """On a PureThermal board. The size asked for has two telemetry rows below the picture."""

    scheme, usb_id, size, fps = "lepton", "1e4e:0100", (160, 122), 8.7
    picture_size = (160, 120)

    def _picture(self, rows: np.ndarray) -> np.ndarray | None:
        picture, telemetry = np.split(rows, [rows.shape[1] * 3 // 4])
        shutter_closed = len(telemetry) and telemetry[0, 3] >> 4 & 3 == 2
        return None if shutter_closed else picture


class Boson(Thermal):
    scheme, usb_id, size = "boson", "09cb:4007", (640, 512)
    picture_size = size

    def _picture(self, rows: np.ndarray) -> np.ndarray | None:
        extra = len(rows) - rows.shape[1] * 4 // 5
        if extra <= 0:
            return rows
        # The camera can be set to put telemetry at either end, where it looks nothing like the row beside it.
        top, bottom = (np.abs(rows[a].astype(int) - rows[b]).mean() for a, b in ((0, extra), (-1, -1 - extra)))
        return rows[extra:] if top > bottom else rows[:-extra]


class P2Pro(Thermal):
    """InfiRay's. The top half is a preview, and the bottom half temperatures in 64ths of a kelvin."""

    scheme, usb_id, size, fps, fourcc = "p2pro", "0bda:5830", (256, 384), 25.0, "YUYV"
    picture_size = (256, 192)

    def _picture(self, rows: np.ndarray) -> np.ndarray | None:
        return rows[len(rows) // 2 :]


THERMAL_CAMERAS = (Lepton, Boson, P2Pro)
