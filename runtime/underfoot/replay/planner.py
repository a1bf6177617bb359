"""Planning each frame as it was planned at the time."""

from collections.abc import Mapping
from dataclasses import replace

from underfoot.loop.planning import Plan, Planner, Verdict
from underfoot.model.labeler import Labeler
from underfoot.sources.base import Frame
from underfoot.sources.files.recorded import RecordedFrame


class ReplayPlanner:
    def __init__(self, as_recorded: Mapping[str, Labeler], otherwise: Planner) -> None:
        """`as_recorded` has the recording's models by their names. It is empty if the user chose another."""
        self._as_recorded = as_recorded
        self._otherwise = otherwise

    def plan(self, frame: Frame, captured: float) -> Plan:
        assert isinstance(frame, RecordedFrame)
        plan = replace(self._otherwise.plan(frame, captured), verdict=self._verdict(frame))
        if frame.model not in self._as_recorded:
            return plan
        labeler = self._as_recorded[frame.model]
        return replace(plan, labeler=labeler, quality=frame.quality, step=frame.step, past=frame.past)

    def observe(self, spent_ms: float) -> None:
        self._otherwise.observe(spent_ms)

    def _verdict(self, frame: RecordedFrame) -> Verdict | None:
        if frame.status == "stale" and (self._as_recorded or frame.pixels is None):
            return Verdict("stale", frame.reason)
        if frame.pixels is None and not frame.problem:  # there was none to record
            return Verdict("blind", frame.reason)
        return None
