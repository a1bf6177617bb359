"""What a copter is told: where the landing site is, and when not to land."""

import logging
import math
from dataclasses import dataclass
from typing import Any

from underfoot.config.settings import Settings
from underfoot.mavlink.link import Link, dialect
from underfoot.products.survey import Site, Survey
from underfoot.report import Report

from .commander import STATES_A_SECOND, Commander
from .copters import Copter, Sighting, copter_of
from .sight import Sight

log = logging.getLogger(__name__)

FRESH_EVERY_S = 0.03  # at the most, for a fast camera
REPEAT_EVERY_S = 0.07  # for a slow one
# Lower down the camera sees next to nothing, and the autopilot takes seconds to notice that it has landed.
COMMITTED_M = 0.75
FAILSAFES = (dialect.MAV_STATE_CRITICAL, dialect.MAV_STATE_EMERGENCY, dialect.MAV_STATE_FLIGHT_TERMINATION)


@dataclass
class _Landing:
    number: int | None = None  # of its site, which is never swapped for another
    given_up: str = ""  # why that site is of no more use
    committed: bool = False
    warned: bool = False


class Lander(Commander):
    """Both autopilots land anyway when targets cease, so it tells them to hold."""

    streams = Commander.streams | {dialect.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: STATES_A_SECOND}

    def __init__(self, link: Link, settings: Settings, sight: Sight) -> None:
        super().__init__(link, sight)
        self._radius_m = settings.aerial.radius_m
        self._landed_state = dialect.MAV_LANDED_STATE_UNDEFINED
        self._position: Any = None  # its LOCAL_POSITION_NED
        self._positioned_at = -math.inf
        self._landing: _Landing | None = None
        self._report: Report | None = None  # the last that was ok, since a late one has no sites
        self._sent: Report | None = None
        self._sent_at = -math.inf

    @property
    def _copter(self) -> Copter | None:
        return copter_of(self._heartbeat)

    def see(self, report: Report) -> None:
        if report.status == "ok":
            self._report = report
            self._follow()

    def hear(self, message: Any, now: float) -> None:
        if message.get_type() == "EXTENDED_SYS_STATE":
            self._landed_state = message.landed_state
        elif message.get_type() == "LOCAL_POSITION_NED":
            self._position = message
            self._positioned_at = now
        super().hear(message, now)
        if not self._is_landing():
            self._landing = None
        elif not self._landing:
            self._landing = _Landing()
            self._follow()

    def act(self, now: float) -> None:
        if not (self._copter and self._is_heard(now)):
            return
        sighting = self._sighting()
        trouble = self._sight.trouble(now, bears_lateness=True) or self._objection(sighting)
        if trouble or self._must_hold:
            self.hold(trouble, now)
        elif sighting:
            self._send_target(self._copter, sighting, now)

    def hold(self, reason: str, now: float) -> None:
        super().hold(reason, now)
        landing = self._landing
        if landing and self._heartbeat.system_status in FAILSAFES and not (landing.warned or landing.committed):
            landing.warned = True
            self._say(f"unguided, {reason}")
            log.warning("The aircraft lands in a failsafe, so it is not told to hold (%s).", reason)

    def complaint(self) -> str:
        if self._heartbeat and not self._copter:
            return (
                "mavlink.land is for an ArduCopter or a PX4 copter, and this autopilot is none, so it is not commanded"
            )
        faults = self._copter.faults(self.parameters) if self._copter else []
        return f"the aircraft may not land on its site; {', '.join(faults)}" if faults else ""

    def unanswered(self) -> list[str]:
        return [name for name in self._parameter_names()[:1] if name not in self.parameters]  # it reveals the others

    def _is_landing(self) -> bool:
        copter, heartbeat = self._copter, self._heartbeat
        if not (copter and heartbeat.base_mode & dialect.MAV_MODE_FLAG_SAFETY_ARMED):
            return False
        if heartbeat.custom_mode in copter.may_end_in_landing:
            return bool(self._landed_state == dialect.MAV_LANDED_STATE_LANDING)
        on_ground = self._landed_state == dialect.MAV_LANDED_STATE_ON_GROUND
        standing = on_ground or heartbeat.system_status == dialect.MAV_STATE_STANDBY
        return heartbeat.custom_mode in copter.landing_modes and not standing

    def _may_be_held(self) -> bool:
        """A failsafe has its own reasons to come down, such as an empty battery."""
        committed = self._landing and self._landing.committed
        return self._is_landing() and not committed and self._heartbeat.system_status not in FAILSAFES

    def _hold_mode(self) -> tuple[int, ...]:
        assert self._copter
        return self._copter.hold_mode

    def _parameter_names(self) -> tuple[str, ...]:
        return tuple(self._copter.parameters) if self._copter else ()

    def _survey(self) -> Survey:
        return (self._report and self._report.aerial) or Survey()

    def _site(self) -> Site | None:
        return next(iter(self._survey().sites), None)

    def _follow(self) -> None:
        landing, site = self._landing, self._site()
        if not landing or landing.given_up:
            return
        if site and landing.number in (None, site.number):
            landing.number = site.number
            landing.committed |= site.down_m is not None and site.down_m < COMMITTED_M
        elif landing.number is not None:
            landing.given_up = self._survey().reason or "the site is lost"

    def _sighting(self) -> Sighting | None:
        report, site = self._report, self._site()
        if not (report and site and report.pose.tilt and report.pose.place and self._position):
            return None
        if site.ahead_m is None or site.left_m is None or site.down_m is None:
            return None
        z = self._position.z + self._position.vz * (report.captured - self._positioned_at)
        return Sighting(site.ahead_m, site.left_m, site.down_m, report.pose.tilt, report.pose.place, z)

    def _objection(self, sighting: Sighting | None) -> str:
        """Why there is nothing to land on, though underfoot sees."""
        if self._landing and self._landing.given_up:
            return self._landing.given_up
        if not self._site():
            return self._survey().reason or "there is no site"
        if not sighting:
            return "no attitude or position comes"
        # As when precision landing is off. The camera's own view reaches nearly as far to the side as it is high.
        beside = math.hypot(sighting.ahead_m, sighting.left_m) > max(self._radius_m, sighting.down_m)
        return "it lands beside the site" if beside and self._may_be_held() else ""

    def _send_target(self, copter: Copter, sighting: Sighting, now: float) -> None:
        assert self._report
        if now - self._sent_at < (REPEAT_EVERY_S if self._report is self._sent else FRESH_EVERY_S):
            return
        self._sent = self._report
        self._sent_at = now
        x, y, z = copter.position(sighting)
        self._link.send.landing_target_send(
            time_usec=round(self._report.unix_time * 1e6),
            target_num=0,
            frame=copter.frame,
            angle_x=0,
            angle_y=0,
            distance=math.hypot(sighting.ahead_m, sighting.left_m, sighting.down_m),
            size_x=0,
            size_y=0,
            x=x,
            y=y,
            z=z,
            q=(1, 0, 0, 0),
            type=dialect.LANDING_TARGET_TYPE_VISION_OTHER,
            position_valid=1,
        )
