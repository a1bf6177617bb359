"""How each frame is to be labelled. It is all that a replay decides otherwise than a live run."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

from underfoot.frames import Measure
from underfoot.model.labeler import Labeler
from underfoot.report import Past, Status
from underfoot.sources.base import Frame
from underfoot.vehicle.state import Pose, Vehicle

from .budget import Governor

STEADY_TILT_S = 5.0  # for which every frame must have a tilt again, once one has lacked it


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
    measure: Measure | None = None
    past: Past | None = None  # the smoother's memory, where it must be restored
    verdict: Verdict | None = None  # a status that the pixels cannot show


class Planner(Protocol):
    def plan(self, frame: Frame, captured: float) -> Plan: ...

    def observe(self, spent_ms: float) -> None:
        """Hears how long a labelled frame took."""


class LivePlanner:
    """The step that keeps the budget, and what the vehicle told of that moment."""

    def __init__(self, governor: Governor, vehicle: Vehicle, *, has_grid: bool) -> None:
        self._governor = governor
        self._vehicle = vehicle
        self._has_grid = has_grid
        self._had_tilt = False
        self._lacked_tilt_at = -math.inf

    def plan(self, frame: Frame, captured: float) -> Plan:
        level = self._governor.level
        step = self._governor.steps[level]
        pose = frame.pose or self._steady_pose(captured)
        measure = frame.measure or self._vehicle.measures.nearest(captured, frame.header[0] if frame.header else None)
        return Plan(labeler=step.labeler, quality=step.quality, step=level, pose=pose, measure=measure)

    def observe(self, spent_ms: float) -> None:
        self._governor.observe(spent_ms)

    def _steady_pose(self, captured: float) -> Pose:
        """A tilt lengthens the grid's range, which would flicker if only some frames had one."""
        pose = self._vehicle.pose(captured)
        if pose.tilt:
            self._had_tilt = True
        elif self._had_tilt and self._has_grid:
            self._lacked_tilt_at = captured
        return replace(pose, tilt=None) if captured - self._lacked_tilt_at < STEADY_TILT_S else pose
