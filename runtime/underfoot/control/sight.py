"""Whether underfoot sees right now. A report can only say that it did."""

import math

from underfoot.report import Report

HUNG_S = 0.15  # with no report
HUNG_PERIODS = 1.5  # the same, for a camera that is too slow for that
RECOVERY_S = 0.5  # or a camera that comes and goes would drive the vehicle on in jerks


class Sight:
    """It follows a live loop's reports. Times are on the loop's clock."""

    def __init__(self) -> None:
        self.report: Report | None = None
        self._fault = ""
        self._fault_at = -math.inf
        self._ok_at = -math.inf

    def see(self, report: Report) -> None:
        if report.status == "ok":
            self._ok_at = _made_at(report)
        elif report.status != "late":
            self._fault = report.drive.reason
            self._fault_at = _made_at(report)
        self.report = report

    def trouble(self, now: float, *, bears_lateness: bool = False) -> str:
        """Why the vehicle must stop, if it must. With `bears_lateness`, a late frame counts only as a missing one."""
        report = self.report
        if report is None:
            return "stale: there is no result yet"
        patience_s = max(HUNG_S, HUNG_PERIODS / report.fps)
        if now - _made_at(report) > patience_s:
            return "stale: the loop gives no results"
        if _made_at(report) - self._fault_at < RECOVERY_S:
            return self._fault
        if report.status == "late" and not (bears_lateness and now - self._ok_at <= patience_s):
            return report.drive.reason
        return ""


def _made_at(report: Report) -> float:
    return report.captured + report.age_ms / 1000
