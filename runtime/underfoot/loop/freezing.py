"""Telling a frozen sensor from a parked vehicle."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from underfoot.kernels.steady import tile_prints
from underfoot.sources import Frame, Source

LONGEST_RING = 8  # buffers that a stuck driver may hand out in turn
TILES = 16  # to a side of the frame
ROWS_EACH = 4  # that are read of each tile
OVERLAY_SHARE = 0.15  # of the tiles, that may go on changing over a frozen picture, as a clock does
CODEC_SHARE = 0.6  # that a codec may keep touching up in a still scene; a sensor's noise changes them all


class FreezeDetector:
    """A real sensor has noise, so a picture that comes again is an old one.

    A video codec or a simulator may repeat a still scene exactly, and a codec may go round a few renderings of it.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._previous: list[np.ndarray] = []
        self._ring: deque[np.ndarray] = deque(maxlen=LONGEST_RING)
        self._times: deque[float] = deque(maxlen=LONGEST_RING)
        self._stamps: deque[int] = deque(maxlen=LONGEST_RING)
        self._changed_at = 0.0
        self._in_ring = False
        _prints(np.zeros((TILES, TILES), np.uint8))  # compiles it, before any deadline runs

    def reopened(self) -> None:
        """The sensor was lost, and has new buffers. It may still hand over its last picture again."""
        self._ring.clear()

    def repeats(self, frame: Frame, now: float) -> bool:
        if not isinstance(frame.pixels, np.ndarray) or frame.pixels.ndim < 2 or not frame.pixels.size:
            return False  # the loop will say what is wrong with it
        if frame.time in self._times:
            return True
        prints = _prints(frame.pixels)
        step = _least_change(prints, self._previous)
        self._previous = [prints]
        if min(step, _least_change(prints, self._ring)) > OVERLAY_SHARE:
            self._ring.append(prints)
            self._changed_at = now
            self._in_ring = False
        elif not self._may_be_parked(frame, step, now):
            return True
        if frame.time is not None:
            self._times.append(frame.time)
        if frame.header is not None:
            self._stamps.append(frame.header[0])
        return False

    def _may_be_parked(self, frame: Frame, step: float, now: float) -> bool:
        """Of a picture that came before. `step` is the share of it that differs from the last one."""
        if not self._source.compressed or (frame.header is not None and frame.header[0] in self._stamps):
            return False
        if math.isfinite(self._source.still_s):
            return now - self._changed_at < self._source.still_s
        self._in_ring |= step > CODEC_SHARE  # it stays so, since a dropped frame can bring one buffer twice
        if self._in_ring:
            return False
        self._ring.clear()  # a still scene may come back exactly, after a key frame
        return True


def _prints(pixels: np.ndarray) -> np.ndarray:
    lines = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
    lines.flags.writeable = False  # or Numba would compile once for each kind of array
    return tile_prints(lines, pixels[0, 0].nbytes, TILES, ROWS_EACH)


def _least_change(prints: np.ndarray, pictures: Sequence[np.ndarray]) -> float:
    """The share of tiles that differ from the likest picture's. Those clipped to one value in both are left out."""
    earlier = np.array(pictures, np.uint32).reshape(-1, len(prints))
    telling = np.count_nonzero(earlier | prints, axis=1)
    changed = np.count_nonzero(earlier != prints, axis=1)
    return float((changed[telling > 0] / telling[telling > 0]).min(initial=1))
