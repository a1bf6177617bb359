"""Thermal cameras over USB, as raw 16-bit counts."""

import cv2
import numpy as np
from msgspec.structs import replace

from underfoot.camera.mounting import Mounting
from underfoot.config.sections import SourceConfig
from underfoot.errors import SensorError, UnderfootError
from underfoot.system.address import Address

from .usb import video_devices
from .v4l2 import Webcam, fourcc_code


class Thermal(Webcam):
    """A camera whose frames hold telemetry or a preview beside the picture. Its `size` counts those rows too."""

    kind = "thermal"
    pause_s = 2.5  # the shutter closes for about a second to correct the sensor
    scheme: str
    usb_id: str
    fourcc = "Y16"

    def __init__(self, address: Address, settings: SourceConfig) -> None:
        super().__init__(address, replace(settings, size=settings.size or self.size, fourcc=self.fourcc))
        self.name = f"{self.scheme}:{self._device}"

    @classmethod
    def picture_size(cls, address: Address, settings: SourceConfig, mounting: Mounting) -> tuple[int, int]:
        width, height = settings.size or cls.size
        return width, cls._picture_rows(height, width)

    def _find(self) -> str:
        if self._device:
            return self._device
        # Looked up at each opening, since replugging may change the number.
        for device in video_devices():
            if device.usb_id == self.usb_id:
                return device.path
        raise SensorError(f"{self.name} no USB device {self.usb_id} is attached; see `underfoot cameras`")

    def _configure(self, camera: cv2.VideoCapture) -> None:
        super()._configure(camera)
        camera.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        if int(camera.get(cv2.CAP_PROP_FOURCC)) != fourcc_code(self.fourcc):
            raise UnderfootError(
                f"{self.name}: expected the format {self.fourcc}, found another; "
                "check the device with `underfoot cameras`"
            )

    def _unpack(self, raw: np.ndarray) -> np.ndarray | None:
        height, width = self._shape
        if raw.nbytes != 2 * height * width:
            raise SensorError(
                f"{self.name}: expected 16 bits for each of {width}x{height} pixels, "
                f"found {raw.shape} of {raw.dtype}; check the device"
            )
        rows = raw.reshape(-1).view("<u2").reshape(height, width)
        return self._picture(rows, self._picture_rows(height, width))

    @staticmethod
    def _picture_rows(height: int, width: int) -> int:
        """How many rows of a frame of this shape are picture."""
        raise NotImplementedError

    def _picture(self, rows: np.ndarray, picture_rows: int) -> np.ndarray | None:
        """The picture within a frame, or None to skip the frame."""
        raise NotImplementedError


class Lepton(Thermal):
    """FLIR's Lepton on a PureThermal board. The size asked for has two telemetry rows below the picture."""

    scheme = "lepton"
    usb_id = "1e4e:0100"
    size = (160, 122)
    fps = 8.7

    _STATUS_WORD = 3  # of the telemetry; its bits 4 and 5 give the state of the shutter's correction
    _CORRECTING = 0b10

    @staticmethod
    def _picture_rows(height: int, width: int) -> int:
        return min(height, width * 3 // 4)

    def _picture(self, rows: np.ndarray, picture_rows: int) -> np.ndarray | None:
        telemetry = rows[picture_rows:]
        if len(telemetry) and (telemetry[0, self._STATUS_WORD] >> 4) & 0b11 == self._CORRECTING:
            return None
        return rows[:picture_rows]


class Boson(Thermal):
    """FLIR's Boson, which can be set to put telemetry at either end of the frame."""

    scheme = "boson"
    usb_id = "09cb:4007"
    size = (640, 512)

    @staticmethod
    def _picture_rows(height: int, width: int) -> int:
        return min(height, width * 4 // 5)

    def _picture(self, rows: np.ndarray, picture_rows: int) -> np.ndarray | None:
        telemetry_rows = len(rows) - picture_rows
        if not telemetry_rows:
            return rows
        # Telemetry looks nothing like the row of picture beside it.
        step_at_top = _mean_difference(rows[0], rows[telemetry_rows])
        step_at_bottom = _mean_difference(rows[-1], rows[picture_rows - 1])
        return rows[telemetry_rows:] if step_at_top > step_at_bottom else rows[:picture_rows]


class P2Pro(Thermal):
    """InfiRay's P2 Pro. The frame's top half is a preview, and its bottom half temperatures in 64ths of a kelvin."""

    scheme = "p2pro"
    usb_id = "0bda:5830"
    size = (256, 384)
    fps = 25.0
    fourcc = "YUYV"

    @staticmethod
    def _picture_rows(height: int, width: int) -> int:
        return height // 2

    def _picture(self, rows: np.ndarray, picture_rows: int) -> np.ndarray | None:
        return rows[-picture_rows:]


def _mean_difference(row: np.ndarray, other: np.ndarray) -> float:
    return float(np.abs(row.astype(int) - other).mean())


THERMAL_CAMERAS = (Lepton, Boson, P2Pro)
