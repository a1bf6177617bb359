"""Whether the vehicle may drive, how fast, and why not. Every output takes its answer from here."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .ground import Grid


@dataclass(frozen=True, slots=True)
class Decision:
    speed_limit: float = 0.0  # straight ahead, in m/s
    reason: str = ""  # why not, if the limit is zero

    @property
    def go(self) -> bool:
        return self.speed_limit > 0

    def row(self) -> dict[str, Any]:
        return {"go": self.go, "speed_limit": round(self.speed_limit, 2), "reason": self.reason}


def decide(status: str, reason: str, ground: "Grid | None") -> tuple[Decision, "Grid | None"]:
    """The decision, and the grid as it stands under it: on any status but ok, no cell of it has a speed."""
    if status != "ok":
        stop = Decision(reason=f"{status}: {reason}")
        return stop, ground and ground.stopped(stop.reason)
    if ground is None:
        return Decision(reason="there is no cost grid to judge the way ahead by"), None
    return Decision(ground.speed_limit, ground.blocked), ground
