"""Jetson CSI cameras, through NVIDIA's GStreamer elements and the Argus daemon behind them."""

import os
import re
import tempfile
import time
from collections.abc import Generator
from contextlib import closing, suppress
from pathlib import Path

from underfoot.config.sections import SourceConfig
from underfoot.errors import SensorError
from underfoot.sources.base import Frame
from underfoot.system.address import Address

from .gst_launch import launched, require_launcher
from .gstreamer import first_read_s, pipeline_frames
from .ribbon import Mode, RibbonCamera
from .usb import Device

LISTING_S = 6.0
# The service may not restart the daemon itself. Its unit names a file here, and systemd does so when that appears.
RESTART_REQUEST = "UNDERFOOT_CAMERA_RESTART"
FAILURES_BEFORE_RESTART = 4
RESTARTS_APART_S = 30.0
REMEDY = "check its cable and `underfoot cameras`, or run `sudo systemctl restart nvargus-daemon`"
_LISTED_MODE = re.compile(r"GST_ARGUS: (\d+) x (\d+) FR = (\d+)[.,](\d+) fps")


def is_csi(device: Device) -> bool:
    return device.name.startswith("vi-output")


class JetsonCsi(RibbonCamera):
    def __init__(self, address: Address, settings: SourceConfig) -> None:
        super().__init__(address, settings)
        require_launcher()
        self.opening_s = first_read_s(self.fps)
        if not self._mode_is_settled:
            self.opening_s += LISTING_S
        self._failures = 0
        self._next_restart = 0.0

    def frames(self) -> Generator[Frame, None, None]:
        try:
            if not self._mode_is_settled:
                self._settle_mode(self._modes())
                self.opening_s = first_read_s(self.fps)
            with closing(pipeline_frames(self, self._pipeline(), REMEDY)) as frames:
                for frame in frames:
                    self._failures = 0
                    yield frame
        except SensorError:
            self._count_failure()
            raise

    def _modes(self) -> list[Mode]:
        """The sensor's modes, which Argus prints as it starts."""
        with tempfile.TemporaryFile() as printed:
            with launched(["nvarguscamerasrc", f"sensor-id={self._number}", "num-buffers=1"], printed) as launch:
                launch.drain(LISTING_S)
                complaint = launch.complaint()
            printed.seek(0)
            listed = _LISTED_MODE.findall(printed.read().decode(errors="replace"))
        if not listed:
            raise SensorError(f"{self.name}: {complaint}; {REMEDY}")
        rates = [((int(width), int(height)), float(f"{whole}.{part}")) for width, height, whole, part in listed]
        # Argus does not say which are cropped, but binning only ever halves the size.
        sensor = max(size for size, _ in rates)
        uncropped = (sensor, (sensor[0] // 2, sensor[1] // 2))
        return [Mode(size=size, fps=fps, cropped=size not in uncropped) for size, fps in rates]

    def _pipeline(self) -> list[str]:
        caps = f"video/x-raw(memory:NVMM),framerate={max(1, round(self.fps))}/1"
        edges = []
        if self._mode:  # Argus picks the mode by this size
            caps += f",width={self._mode.size[0]},height={self._mode.size[1]}"
            if self.settings.size:
                edges = _middle_of(self._mode.size, shape=self.size)
        scaled = f"video/x-raw,format=BGRx,width={self.size[0]},height={self.size[1]}"
        return ["nvarguscamerasrc", f"sensor-id={self._number}", "!", caps, "!", "nvvidconv", *edges, "!", scaled]

    def _count_failure(self) -> None:
        """Ask for a restart of the daemon after several. Once a client has been killed, it may refuse all others."""
        self._failures += 1
        request = os.environ.get(RESTART_REQUEST)
        if request and self._failures >= FAILURES_BEFORE_RESTART and time.monotonic() >= self._next_restart:
            self._next_restart = time.monotonic() + RESTARTS_APART_S
            with suppress(OSError):
                Path(request).touch()


def _middle_of(size: tuple[int, int], shape: tuple[int, int]) -> list[str]:
    """nvvidconv's settings for the largest part of that shape. It would otherwise squeeze the picture."""
    width, height = size
    scale = min(width / shape[0], height / shape[1])
    left = _nearest_even((width - scale * shape[0]) / 2)
    top = _nearest_even((height - scale * shape[1]) / 2)
    return [f"left={left}", f"right={width - left}", f"top={top}", f"bottom={height - top}"]


def _nearest_even(number: float) -> int:
    return 2 * round(number / 2)
