"""Faults on purpose, so that a planner can be tested against them."""

from collections import deque
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from typing import get_args

import numpy as np

from underfoot.config.sections import Fault
from underfoot.errors import ConfigError, SensorError

from .base import Frame, Source, Wrapper
from .paced import Paced

DELAY_S = 1.0
SLOW_KEEPS_ONE_IN = 8
INTERMITTENT_PERIOD = 12  # frames
INTERMITTENT_LOSES = 7
COVERED_LEVELS = 6


class Faulty(Wrapper):
    """Sound for `after_s`, faulty for `for_s`, and so on. Files are paced, since faults happen in time."""

    def __init__(self, source: Source, fault: Fault, after_s: float = 2.0, for_s: float = 2.0) -> None:
        if fault not in get_args(Fault):
            raise ConfigError(f"expected one of the faults {', '.join(get_args(Fault))}, found {fault!r}")
        super().__init__(source if source.live else Paced(source))
        self.name = f"{self.inner.name} with the fault {fault}"
        self._fault = fault
        self._after_s = after_s
        self._for_s = for_s
        self._started: float | None = None
        self._last_sound: Frame | None = None
        self._rng = np.random.default_rng(0)

    def faulty_for(self) -> float:
        """Seconds since the fault began; negative while the source is sound."""
        if self._started is None:
            return -self._after_s
        return (self.clock.now() - self._started) % (self._after_s + self._for_s) - self._after_s

    def frames(self) -> Generator[Frame, None, None]:
        # A recording must run on through the fault, where a sensor is really closed.
        unplugs = self._fault == "off" and not isinstance(self.inner, Paced)
        if unplugs and self.faulty_for() >= 0:
            raise SensorError(f"{self.name}: it is off")
        held: deque[tuple[float, Frame]] = deque()  # each with the time that it is due
        with closing(self.inner.frames()) as frames:
            for frame in frames:
                now = self.clock.now()
                if self._started is None:
                    self._started = now
                self.fps = self.inner.fps
                if self.faulty_for() < 0 or self._last_sound is None:
                    held.clear()
                    self._last_sound = frame
                    yield frame
                elif unplugs:
                    raise SensorError(f"{self.name}: it is off")
                elif self._fault == "delayed":
                    held.append((now + DELAY_S, frame))
                    if now >= held[0][0]:
                        yield held.popleft()[1]
                elif spoilt := self._spoilt(frame, self._last_sound):
                    yield spoilt

    def _spoilt(self, frame: Frame, last_sound: Frame) -> Frame | None:
        pixels = frame.pixels
        if pixels is None or self._fault == "off":
            return None
        if self._fault == "slow":
            return frame if frame.number % SLOW_KEEPS_ONE_IN == 0 else None
        if self._fault == "intermittent":
            return None if self.faulty_for() * self.fps % INTERMITTENT_PERIOD < INTERMITTENT_LOSES else frame
        if self._fault == "stuck":  # a sensor's clock runs on, but a frozen stream's stops with it
            return last_sound if self.compressed else replace(frame, pixels=last_sound.pixels)
        if self._fault == "wrong":
            return replace(frame, pixels=pixels[::2, ::2] if frame.number % 2 else pixels.astype(np.float32))
        levels = np.iinfo(pixels.dtype).max + 1 if self._fault == "garbage" else COVERED_LEVELS
        return replace(frame, pixels=self._rng.integers(0, levels, pixels.shape, pixels.dtype))
