"""What ribbon cameras share: the choice of a sensor mode, which decides how much of the view the picture shows."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from underfoot.camera.mounting import Mounting
from underfoot.config.sections import SensorMode, SourceConfig
from underfoot.errors import UnderfootError
from underfoot.system.address import Address

from .base import Camera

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
    return Address.parse(address).scheme in RIBBON_SCHEMES


def require_sensor_mode(name: str, sensor_mode: SensorMode | None, mounting: Mounting) -> None:
    """Refuse a mounting that may be for another mode's view. Pictures of one size show different views by mode."""
    if sensor_mode is None and (mounting.frame_size or mounting.crop):
        raise UnderfootError(
            f"{name}: a calibration, mask or crop fits one view only, and source.sensor_mode does not say which; "
            'set it to "auto" if yours was made in the narrower view that the driver chooses, as underfoot once did, '
            'or to "full" if it was made in the whole view, which is now the default'
        )


class RibbonCamera(Camera):
    def __init__(self, address: Address, settings: SourceConfig) -> None:
        super().__init__(address, settings)
        if address.rest and not address.rest.isdecimal():
            raise UnderfootError(
                f"{address.scheme}:{address.rest}: expected a camera's number; see `underfoot cameras`"
            )
        self._number = int(address.rest or 0)
        self.name = f"{address.scheme}:{self._number}"
        self._mode: Mode | None = None  # None leaves the choice to the driver
        self._mode_is_settled = settings.sensor_mode == "auto"

    @classmethod
    def picture_size(cls, address: Address, settings: SourceConfig, mounting: Mounting) -> tuple[int, int]:
        if settings.size or settings.sensor_mode == "auto":
            return settings.size or cls.size
        # The height follows the sensor's shape, which only a mask or a calibration can tell here.
        _, height = mounting.frame_size or cls.size
        return cls.size[0], height

    def check_mounting(self, mounting: Mounting) -> None:
        require_sensor_mode(self.name, self.settings.sensor_mode, mounting)

    def _settle_mode(self, modes: Sequence[Mode]) -> None:
        """Choose an uncropped mode that is fast enough, or else leave the choice to the driver."""
        uncropped = [mode for mode in modes if not mode.cropped]
        fast_enough = [mode for mode in uncropped if mode.fps + FPS_ROUNDING >= self.fps]
        if fast_enough:
            self._mode = _best_for(self.size, fast_enough)
            self.size = self.settings.size or _shaped_like(self._mode.size, width=self.size[0])
        elif uncropped:
            fastest = max(mode.fps for mode in uncropped)
            limit = f"{self.name} gives its whole view at up to {fastest:.0f} frames a second"
            if self.settings.sensor_mode == "full":
                raise UnderfootError(f'{limit}; lower source.fps, or set source.sensor_mode to "auto" for less view')
            log.warning("%s, so at %g it gives a narrower one.", limit, self.fps)
        self._mode_is_settled = True


def _best_for(size: tuple[int, int], modes: Sequence[Mode]) -> Mode:
    """The smallest mode that covers this size, or else the largest; of those, the one with the most bits."""
    covering = [mode.size for mode in modes if mode.size[0] >= size[0] and mode.size[1] >= size[1]]
    chosen = min(covering) if covering else max(mode.size for mode in modes)
    return max((mode for mode in modes if mode.size == chosen), key=lambda mode: mode.bit_depth)


def _shaped_like(size: tuple[int, int], width: int) -> tuple[int, int]:
    """A size of this width in the sensor's shape. A picture of any other would lose its sides, or be squeezed."""
    height = width * size[1] / size[0]
    return width, 8 * round(height / 8)
