"""A simulated scene, paced like a camera."""

import time
from collections.abc import Generator

from underfoot.errors import UnderfootError
from underfoot.sim import SCENES

from .base import Frame, Source, SourceOptions


class Simulated(Source):
    simulated = True

    def __init__(self, scene: str, options: SourceOptions) -> None:
        scene = scene or "drive"
        if scene not in SCENES:
            raise UnderfootError(f"sim:{scene}: no such scene; use {' or '.join('sim:' + name for name in SCENES)}")
        self.name = f"sim:{scene} (simulated)"
        self.size, self.fps = options.size or SCENES[scene].size, options.fps or self.fps
        self._scene = SCENES[scene](0, *self.size)
        self._start: float | None = None

    def frames(self) -> Generator[Frame, None, None]:
        # The drive goes on while the camera is closed, as a real one would.
        start = self._start = self._start or time.monotonic()
        number = int((time.monotonic() - start) * self.fps)
        while True:
            captured = start + number / self.fps
            time.sleep(max(0, captured - time.monotonic()))
            yield Frame(self._scene.render(number / self.fps)[0], number, captured)
            number = max(number + 1, int((time.monotonic() - start) * self.fps))
