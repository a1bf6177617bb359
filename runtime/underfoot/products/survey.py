"""What lies below a drone, as a report holds it."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True, slots=True, kw_only=True)
class Site:
    """A clear circle: in pixels of the frame, and in metres from the point below the camera if the scale is known."""

    x: float
    y: float
    radius: float
    radius_m: float | None = None
    ahead_m: float | None = None  # on level axes, turned with the heading
    left_m: float | None = None
    down_m: float | None = None  # the height above it, if the lens is known
    number: int | None = None  # only the followed site has one, which no other site ever gets

    def row(self) -> dict[str, float]:
        return {name: round(value, 1) for name, value in asdict(self).items() if value is not None}


@dataclass(frozen=True, slots=True, kw_only=True)
class Road:
    line: np.ndarray  # x and y in pixels; it keeps its direction for as long as it is tracked
    heading_deg: float  # near the picture's middle: 0 is up, and positive is to the left
    frames: int  # for how many it has been tracked

    def row(self) -> dict[str, Any]:
        return {"line": _whole_pixels(self.line), "heading_deg": round(self.heading_deg, 1), "frames": self.frames}


@dataclass(frozen=True, slots=True, kw_only=True)
class Survey:
    sites: tuple[Site, ...] = ()  # the followed one, and then the largest first
    buildings: tuple[np.ndarray, ...] = ()  # outlines, as x and y in pixels
    road: Road | None = None
    metres_per_pixel: float | None = None
    reason: str = ""  # why there is no site; a frame that withdraws the followed one has none

    def stopped(self, reason: str) -> "Survey":
        """A reason of its own stays, so that a late frame still says why it withdrew a site."""
        return replace(self, sites=(), reason=self.reason or reason)

    def row(self) -> dict[str, Any]:
        return {
            "landing_sites": [site.row() for site in self.sites] or "none",
            **({"reason": self.reason} if self.reason else {}),
            "buildings": [_whole_pixels(outline) for outline in self.buildings],
            "road": self.road.row() if self.road else None,
        }


def _whole_pixels(line: np.ndarray) -> list[list[int]]:
    return list(line.round().astype(int).tolist())
