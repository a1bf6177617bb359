"""A simulated scene, paced like a camera."""

import time
from collections.abc import Generator

from underfoot.camera.mounting import Mounting
from underfoot.config.sections import SourceConfig
from underfoot.errors import UnderfootError
from underfoot.limits import Kind
from underfoot.sim import SCENES, Drive, Flight
from underfoot.sources.base import Frame
from underfoot.system.address import Address

from .base import Camera

USUAL_SCENE = "drive"


class Simulated(Camera):
    simulated = True

    def __init__(self, address: Address, settings: SourceConfig) -> None:
        super().__init__(address, settings)
        scene = _scene_class(address)
        self.name = f"sim:{address.rest or USUAL_SCENE} (simulated)"
        self.size = settings.size or scene.size
        self._scene = scene(0, *self.size)
        self._start: float | None = None

    @classmethod
    def picture_size(cls, address: Address, settings: SourceConfig, mounting: Mounting) -> tuple[int, int]:
        return settings.size or _scene_class(address).size

    @classmethod
    def picture_kind(cls, address: Address) -> Kind | None:
        return "thermal" if _scene_class(address) is Flight else None

    def frames(self) -> Generator[Frame, None, None]:
        # The scene goes on while the camera is closed, as a real one would.
        if self._start is None:
            self._start = time.monotonic()
        number = 0
        while True:
            number = max(number, int((time.monotonic() - self._start) * self.fps))
            seconds = number / self.fps
            captured = self._start + seconds
            time.sleep(max(0, captured - time.monotonic()))
            pixels, _ = self._scene.render(seconds)
            yield Frame(pixels, number, time=captured)
            number += 1


def _scene_class(address: Address) -> type[Drive] | type[Flight]:
    name = address.rest or USUAL_SCENE
    if name not in SCENES:
        raise UnderfootError(f"sim:{name}: no such scene; use {' or '.join('sim:' + known for known in SCENES)}")
    return SCENES[name]
