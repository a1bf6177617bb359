"""Telling a frozen sensor from a parked vehicle."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from .kernels.steady import tile_prints
from .sources import Frame, Source

LONGEST_RING = 8  # buffers that a stuck driver may hand out in turn
TILES, ROWS_EACH = 16, 4  # to a side of the frame, and the rows that are read of each
OVERLAY_SHARE = 0.15  # of the tiles, that may go on changing over a frozen picture, as a clock does


class FreezeDetector:
    """A real sensor has noise, so a picture that comes again is an old one.

    A video codec or a simulator may repeat a still scene exactly, but even those never go round a ring of pictures.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._previous: list[np.ndarray] = []
        self._ring: deque[np.ndarray] = deque(maxlen=LONGEST_RING)
        self._times: deque[float] = deque(maxlen=LONGEST_RING)
        self._stamps: deque[int] = deque(maxlen=LONGEST_RING)
        self._changed_at = 0.0
        self._stuck = False
        _prints(np.zeros((TILES, TILES), np.uint8))  # compiles it, before any deadline runs

    def reopened(self) -> None:
        """The sensor was lost, and has new buffers. It may still hand over its last picture again."""
        self._ring.clear()

    def repeats(self, frame: Frame, now: float) -> bool:
        self._stuck = self._repeats(frame, now)
        return self._stuck

    def _repeats(self, frame: Frame, now: float) -> bool:
        if not isinstance(frame.pixels, np.ndarray) or frame.pixels.ndim < 2 or not frame.pixels.size:
            return False  # the loop will say what is wrong with it
        if frame.time in self._times:
            return True
        prints = _prints(frame.pixels)
        held = _among(prints, self._previous)
        self._previous = [prints]
        if not held:
            self._changed_at = now
        in_ring = self._stuck and bool(self._ring)  # where a dropped frame can bring one buffer twice
        if held and self._source.compressed and not in_ring:
            stamped_before = frame.header is not None and frame.header[0] in self._stamps
            if stamped_before or now - self._changed_at >= self._source.still_s:
                return True
            self._ring.clear()  # a still scene may come back exactly, after a key frame
        elif held or _among(prints, self._ring):
            return True
        else:
            self._ring.append(prints)
        if frame.time is not None:
            self._times.append(frame.time)
        if frame.header is not None:
            self._stamps.append(frame.header[0])
        return False


def _prints(pixels: np.ndarray) -> np.ndarray:
    lines = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
    lines.flags.writeable = False  # or Numba would compile once for each kind of array
    return tile_prints(lines, TILES, ROWS_EACH)


def _among(prints: np.ndarray, pictures: Sequence[np.ndarray]) -> bool:
    """Whether it repeats one of the pictures. Tiles that are clipped to one value say nothing, either way."""
    earlier = np.array(pictures, np.uint32).reshape(-1, len(prints))
    telling = np.count_nonzero(earlier | prints, axis=1)
    changed = np.count_nonzero(earlier != prints, axis=1)
    return bool(((telling > 0) & (changed <= OVERLAY_SHARE * telling)).any())
