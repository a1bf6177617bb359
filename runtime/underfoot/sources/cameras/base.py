"""What every camera has: how it is made from its address and settings, and what its pictures will be like."""

from underfoot.camera.mounting import Mounting
from underfoot.config.sections import SourceConfig
from underfoot.limits import Kind
from underfoot.sources.base import Source
from underfoot.system.address import Address
from underfoot.system.redaction import redacted


class Camera(Source):
    """A live source. A subclass gives its usual `size` and `fps`, and writes `frames`, which alone opens the device."""

    def __init__(self, address: Address, settings: SourceConfig) -> None:
        self.name = redacted(address.text)
        self.settings = settings  # None in any of them leaves the choice to the camera
        self.size = settings.size or self.size
        self.fps = settings.fps or self.fps

    @classmethod
    def picture_size(cls, address: Address, settings: SourceConfig, mounting: Mounting) -> tuple[int, int]:
        """The frames' width and height, as far as is known without the device or its driver.

        A camera left to choose its own size is taken to give what its mask, calibration or crop was made for.
        """
        x, y, width, height = mounting.crop or (0, 0, *cls.size)
        return settings.size or mounting.frame_size or (x + width, y + height)

    @classmethod
    def picture_kind(cls, address: Address) -> Kind | None:
        """The frames' kind, if it is known without the device."""
        return cls.kind
