"""Faults on purpose, so that a planner can be tested against them."""

import time
from collections import deque
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from typing import get_args

import numpy as np

from underfoot.camera.mounting import Mounting
from underfoot.config.sections import Fault
from underfoot.errors import SensorError, UnderfootError

from .base import Frame, Source
from .paced import Replay

DELAY_S = 1.0


class Faulty(Source):
    """Sound for `after_s`, faulty for `for_s`, and so on. Files are replayed, since faults happen in time."""

    def __init__(self, source: Source, fault: Fault, after_s: float = 2.0, for_s: float = 2.0) -> None:
        if fault not in get_args(Fault):
            raise UnderfootError(f"expected one of the faults {', '.join(get_args(Fault))}, found {fault!r}")
        self._source = source = source if source.live else Replay(source)
        self._fault, self._after_s, self._for_s = fault, after_s, for_s
        self.name = f"{source.name} with the fault {fault}"
        for fact in Source.FACTS:
            setattr(self, fact, getattr(source, fact))
        self._started: float | None = None
        self._last: Frame | None = None
        self._rng = np.random.default_rng(0)

    def check_mounting(self, mounting: Mounting) -> None:
        self._source.check_mounting(mounting)

    def faulty_for(self) -> float:
        """Seconds since the fault began; negative while the source is sound."""
        if self._started is None:
            return -self._after_s
        return (time.monotonic() - self._started) % (self._after_s + self._for_s) - self._after_s

    def frames(self) -> Generator[Frame, None, None]:
        # A recording must run on through the fault, where a sensor is really closed.
        unplugs = self._fault == "off" and not isinstance(self._source, Replay)
        if unplugs and self._started and self.faulty_for() >= 0:
            raise SensorError(f"{self.name}: it is off")
        held: deque[tuple[float, Frame]] = deque()
        with closing(self._source.frames()) as frames:
            for frame in frames:
                self._started, self.fps = self._started or time.monotonic(), self._source.fps
                if self.faulty_for() < 0 or self._last is None:
                    held.clear()
                    self._last = frame
                    yield frame
                elif unplugs:
                    raise SensorError(f"{self.name}: it is off")
                elif self._fault == "delayed":
                    held.append((time.monotonic(), frame))
                    if time.monotonic() - held[0][0] >= DELAY_S:
                        yield held.popleft()[1]
                elif spoilt := self._spoilt(frame, self._last):
                    yield spoilt

    def _spoilt(self, frame: Frame, last: Frame) -> Frame | None:
        pixels = frame.pixels
        if pixels is None or self._fault == "off":
            return None
        if self._fault == "slow":
            return None if frame.number % 8 else frame
        if self._fault == "intermittent":
            return None if self.faulty_for() * self.fps % 12 < 7 else frame
        if self._fault == "stuck":  # a sensor's clock runs on, but a frozen stream's stops with it
            return last if self.compressed else replace(frame, pixels=last.pixels)
        if self._fault == "wrong":
            return replace(frame, pixels=pixels[::2, ::2] if frame.number % 2 else pixels.astype(np.float32))
        levels = np.iinfo(pixels.dtype).max + 1 if self._fault == "garbage" else 6
        return replace(frame, pixels=self._rng.integers(0, levels, pixels.shape, pixels.dtype))
