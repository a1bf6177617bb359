"""Which frames can be labelled at all, and what is said of those that cannot."""

import logging

import numpy as np

from underfoot.errors import FrameError, SetupError
from underfoot.frames import checked
from underfoot.sources.base import Frame, Source

log = logging.getLogger(__name__)


class Admission:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._sensor_format = ""
        self._any_labelled = False
        self._last_was_refused = False

    def pixels_of(self, frame: Frame) -> np.ndarray:
        """Raises `FrameError` for a frame that cannot be used."""
        if frame.pixels is None:
            raise FrameError(frame.problem or "the frame cannot be decoded")
        pixels = checked(frame.pixels)
        if self._source.live:  # whatever was calibrated for this sensor no longer holds if its frames change
            height, width, channels = pixels.shape
            found = f"{width}x{height}x{channels} {8 * pixels.itemsize}-bit"
            self._sensor_format = self._sensor_format or found
            if found != self._sensor_format:
                raise FrameError(
                    f"expected {self._sensor_format} frames as before, found {found}; restart if that is intended"
                )
        return pixels

    def note_admitted(self, *, labelled: bool) -> None:
        self._any_labelled |= labelled
        self._last_was_refused = False

    def refusal(self, frame: Frame, error: FrameError) -> str:
        """The reason to report. A set-up that suits no frame, or a lone bad image, is the user's to mend: it raises."""
        reason = frame.problem or f"{self._source.name}, frame {frame.name or frame.number}: {error}"
        if self._source.count == 1 or (isinstance(error, SetupError) and not self._any_labelled):
            raise type(error)(reason) from None
        if not (self._source.live and self._last_was_refused):
            log.warning("%s", reason)
        self._last_was_refused = True
        return reason
