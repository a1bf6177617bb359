"""Totals of a run, in memory that does not grow with it."""

import math
from collections import Counter
from dataclasses import dataclass, field

from underfoot.outputs.base import Losses
from underfoot.report import Report

_BIN = math.log(1.01)
_LEAST_MS = 1e-6


@dataclass(kw_only=True)
class Summary:
    started: float  # on the source's clock
    losses: Losses
    statuses: Counter[str] = field(default_factory=Counter)
    models: Counter[str] = field(default_factory=Counter)
    dropped: int = 0
    unreadable: int = 0
    stepped_down: int = 0
    source_ended: bool = False  # it ran out of frames
    worst_ms: float = 0.0
    _times: Counter[int] = field(default_factory=Counter)

    @property
    def frames(self) -> int:
        return self.statuses.total()

    @property
    def sink_drops(self) -> Counter[str]:
        return self.losses.skipped

    @property
    def sink_errors(self) -> dict[str, str]:
        return self.losses.errors

    def add(self, report: Report) -> None:
        self.statuses[report.status] += 1
        self.dropped += report.dropped
        self.unreadable += report.unreadable
        self.stepped_down += report.step > 0
        if report.times_ms:
            spent = max(report.times_ms["total"], _LEAST_MS)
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
