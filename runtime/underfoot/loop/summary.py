"""Totals of a run, in memory that does not grow with it."""

import math
import time
from collections import Counter
from dataclasses import dataclass, field

from underfoot.report import Report

_BIN = math.log(1.01)


@dataclass
class Summary:
    statuses: Counter[str] = field(default_factory=Counter)
    models: Counter[str] = field(default_factory=Counter)
    sink_drops: Counter[str] = field(default_factory=Counter)
    sink_errors: dict[str, str] = field(default_factory=dict)  # of sinks that fail now, in a loop that outlives them
    dropped: int = 0
    unreadable: int = 0
    stepped_down: int = 0
    source_ended: bool = False  # it ran out of frames
    worst_ms: float = 0.0
    started: float = field(default_factory=time.monotonic)
    _times: Counter[int] = field(default_factory=Counter)

    @property
    def frames(self) -> int:
        return self.statuses.total()

    def add(self, report: Report) -> None:
        self.statuses[report.status] += 1
        self.dropped += report.dropped
        self.unreadable += report.unreadable
        self.stepped_down += report.step > 0
        if spent := report.times_ms.get("total"):
            self.models[report.model] += 1
            self._times[round(math.log(spent) / _BIN)] += 1
            self.worst_ms = max(self.worst_ms, spent)

    def percentile_ms(self, percent: float) -> float:
        """Of the time to label a frame, within 1%."""
        remaining = self._times.total() * percent / 100
        for level, count in sorted(self._times.items()):
            remaining -= count
            if remaining <= 0:
                return min(math.exp(level * _BIN), self.worst_ms)
        return 0.0
