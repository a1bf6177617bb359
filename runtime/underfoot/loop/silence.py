"""When a live sensor has been quiet for so long that a stale report is due."""

from underfoot.report import SILENT_PERIODS
from underfoot.sources.base import Source

SLACK_S = 0.001  # that a report may be late by without moving the next one


class SilenceTimer:
    """The first is due after a few frame periods, and then one each period."""

    def __init__(self, source: Source, now: float) -> None:
        self.count = 0  # of stale reports since the last frame
        self.due = now + source.opening_s
        self._source = source
        self._any_report = False

    def note_frame(self, arrived: float) -> None:
        self.count = 0
        self.due = arrived + SILENT_PERIODS / self._source.fps
        self._any_report = True

    def is_due(self, now: float, *, in_trouble: bool) -> bool:
        """A sensor that is known to be missing at the start is reported at once."""
        return now >= self.due or (in_trouble and not self._any_report)

    def note_report(self, now: float) -> None:
        this_one = now - SLACK_S
        if self.count:
            this_one = max(this_one, self.due)
        self.due = this_one + 1 / self._source.fps
        self.count += 1
        self._any_report = True
