"""The gate: what is left of a command once the ground has had its say."""

import math
from typing import NamedTuple

from underfoot.config.settings import Settings
from underfoot.report import Report
from underfoot.system.clock import SYSTEM_CLOCK, Clock

from .arcs import LEAST_SPEED, Arcs
from .sight import Sight

ON_THE_SPOT = LEAST_SPEED / 5  # m/s; a slower command only turns


class Velocity(NamedTuple):
    ahead: float = 0.0  # m/s
    turn: float = 0.0  # rad/s, to the left
    left: float = 0.0  # m/s, for a vehicle that can move sideways


STOP = Velocity()


class Gate:
    """Show it each report of a live loop, and pass each command through it. It only ever slows one down."""

    def __init__(self, config: Settings, clock: Clock = SYSTEM_CLOCK) -> None:
        self._settings = config.gate
        self._clock = clock
        self._arcs = Arcs(config)
        self._sight = Sight()

    def see(self, report: Report) -> None:
        self._sight.see(report)

    def passed(self, ahead: float, turn: float, left: float = 0.0) -> Velocity:
        """The same arc, at no more than the speed that is allowed on it."""
        now = self._clock.now()
        report = self._sight.report
        if not (report and report.ground) or self._sight.trouble(now) or not math.isfinite(ahead + turn + left):
            return STOP
        shares = [1.0]
        if abs(ahead) >= ON_THE_SPOT:
            limit = self._arcs.speed_limit if ahead > 0 else self._arcs.reversing_limit
            curvature = min(max(turn / ahead, -100), 100)
            shares.append(limit(report.ground, curvature, age_s=now - report.captured) / abs(ahead))
        else:
            ahead = 0.0
        if ahead < 0 or left:  # over ground that the camera does not look at
            shares.append(self._settings.reverse_speed / math.hypot(min(ahead, 0), left))
        if turn and ahead < abs(turn):  # within a radius of a metre, the vehicle's sides sweep such ground
            shares.append(self._settings.turn_rate / abs(turn))
        share = min(shares)
        return Velocity(ahead * share, turn * share, left * share) if share else STOP
