"""A frame from a recording, with how it was labelled at the time."""

from dataclasses import dataclass

from underfoot.report import Past, Status
from underfoot.sources.base import Frame


@dataclass(frozen=True, slots=True, kw_only=True)
class RecordedFrame(Frame):
    """It has no pixels and no problem where the sensor was silent, or gave nothing that could be recorded."""

    model: str
    quality: int
    step: int
    status: Status
    reason: str
    past: Past | None  # unless that follows from the frame before
