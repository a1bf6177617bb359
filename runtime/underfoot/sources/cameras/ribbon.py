"""What ribbon cameras share: the choice of a sensor mode, which decides how much of the view the picture shows."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from underfoot.config.sections import SensorMode
from underfoot.errors import UnderfootError
from underfoot.sources.base import Source, SourceOptions

if TYPE_CHECKING:
    from underfoot.camera.mounting import Mounting

log = logging.getLogger(__name__)

RIBBON_SCHEMES = ("picamera2", "jetson")
FPS_ROUNDING = 0.01  # a mode of 30 frames a second may be listed as 29.999999


@dataclass(frozen=True)
class Mode:
    """One way to read out a sensor."""

    size: tuple[int, int]
    fps: float  # at most
    cropped: bool
    bit_depth: int = 0


def is_ribbon(address: str) -> bool:
    scheme, colon, _ = address.partition(":")
    return bool(colon) and scheme.lower() in RIBBON_SCHEMES


def require_sensor_mode(name: str, sensor_mode: SensorMode | None, mounting: "Mounting") -> None:
    """Pictures of one size show different views in different modes, and no calibration or mask says which is its."""
    if sensor_mode is None and (mounting.frame_size or mounting.crop):
        raise UnderfootError(
            f"{name}: a calibration, mask or crop fits one view only, and source.sensor_mode does not say which; "
            'set it to "auto" if yours was made in the narrower view that the driver chooses, as underfoot once did, '
            'or to "full" if it was made in the whole view, which is now the default'
        )


class RibbonCamera(Source):
    def __init__(self, scheme: str, number: str, options: SourceOptions) -> None:
        if number and not number.isdecimal():
            raise UnderfootError(f"{scheme}:{number}: expected a camera's number; see `underfoot cameras`")
        self._number = int(number or 0)
        self._options = options
        self.name = f"{scheme}:{self._number}"
        self.size = options.size or self.size
        self.fps = options.fps or self.fps
        self._mode: Mode | None = None  # None leaves the choice to the driver
        self._mode_is_settled = options.sensor_mode == "auto"

    def check_mounting(self, mounting: "Mounting") -> None:
        require_sensor_mode(self.name, self._options.sensor_mode, mounting)

    def _settle_mode(self, modes: Sequence[Mode]) -> None:
        """Chooses the smallest uncropped mode that is fast enough and, if one is, large enough."""
        whole = [mode for mode in modes if not mode.cropped]
        fast = [mode for mode in whole if mode.fps + FPS_ROUNDING >= self.fps]
        if fast:
            large = [mode for mode in fast if mode.size[0] >= self.size[0] and mode.size[1] >= self.size[1]]
            size = min(mode.size for mode in large) if large else max(mode.size for mode in fast)
            self._mode = max((mode for mode in fast if mode.size == size), key=lambda mode: mode.bit_depth)
            self.size = self._options.size or _shaped_like(size, width=self.size[0])
        elif whole:
            limit = f"{self.name} gives its whole view at up to {max(mode.fps for mode in whole):.0f} frames a second"
            if self._options.sensor_mode == "full":
                raise UnderfootError(f'{limit}; lower source.fps, or set source.sensor_mode to "auto" for less view')
            log.warning("%s, so at %g it gives a narrower one.", limit, self.fps)
        self._mode_is_settled = True


def _shaped_like(size: tuple[int, int], width: int) -> tuple[int, int]:
    """A picture of another shape than the sensor's would lose its sides, or be squeezed."""
    return width, 8 * round(width * size[1] / size[0] / 8)
