"""Whether the vehicle may drive, how fast, and why not. Every output takes its answer from here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .base import Derived
from .cost_grid import CostGrid


@dataclass(frozen=True, slots=True)
class Decision:
    speed_limit: float = 0.0  # straight ahead, in m/s
    reason: str = ""  # why not, if the limit is zero

    @property
    def go(self) -> bool:
        return self.speed_limit > 0

    def row(self) -> dict[str, Any]:
        return {"go": self.go, "speed_limit": round(self.speed_limit, 2), "reason": self.reason}


def decide(status: str, reason: str, products: Mapping[str, Derived]) -> tuple[Decision, dict[str, Derived]]:
    """The decision, and the products as they stand under it: on any status but ok, none gives leave to move."""
    if status != "ok":
        stop = Decision(reason=f"{status}: {reason}")
        return stop, {name: derived.stopped(stop.reason) for name, derived in products.items()}
    grid = products.get("ground")
    if not isinstance(grid, CostGrid):
        return Decision(reason="there is no cost grid to judge the way ahead by"), dict(products)
    return Decision(grid.speed_limit, grid.blocked), dict(products)
