"""How each frame is to be labelled. It is all that a replay decides otherwise than a live run."""

from dataclasses import dataclass
from typing import Protocol

from underfoot.model.labeler import Labeler
from underfoot.report import Past, Status
from underfoot.sources.base import Frame
from underfoot.vehicle.state import Pose, Vehicle

from .budget import Governor


@dataclass(frozen=True, slots=True)
class Verdict:
    status: Status
    reason: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    labeler: Labeler
    quality: int
    step: int
    pose: Pose
    past: Past | None = None  # the smoother's memory, where it must be restored
    verdict: Verdict | None = None  # a status that the pixels cannot show


class Planner(Protocol):
    def plan(self, frame: Frame, captured: float) -> Plan: ...

    def observe(self, spent_ms: float) -> None:
        """Hears how long a labelled frame took."""


class LivePlanner:
    """The step that keeps the budget, and the pose that the vehicle told."""

    def __init__(self, governor: Governor, vehicle: Vehicle) -> None:
        self._governor = governor
        self._vehicle = vehicle

    def plan(self, frame: Frame, captured: float) -> Plan:
        level = self._governor.level
        step = self._governor.steps[level]
        pose = frame.pose or self._vehicle.pose(captured)
        return Plan(labeler=step.labeler, quality=step.quality, step=level, pose=pose)

    def observe(self, spent_ms: float) -> None:
        self._governor.observe(spent_ms)
