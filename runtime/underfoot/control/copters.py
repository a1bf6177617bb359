"""How ArduCopter and PX4 differ: in their modes, their parameters, and the axes of a landing target."""

import cmath
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from underfoot.mavlink.link import dialect
from underfoot.vehicle.odometry import Place
from underfoot.vehicle.state import Tilt

# Planes and VTOLs have other modes, and cannot hold on their way down.
ROTORCRAFT = (
    *(dialect.MAV_TYPE_QUADROTOR, dialect.MAV_TYPE_HEXAROTOR, dialect.MAV_TYPE_OCTOROTOR, dialect.MAV_TYPE_TRICOPTER),
    *(dialect.MAV_TYPE_DECAROTOR, dialect.MAV_TYPE_DODECAROTOR, dialect.MAV_TYPE_COAXIAL, dialect.MAV_TYPE_HELICOPTER),
)
Vector = tuple[float, float, float]


class Sighting(NamedTuple):
    """A site, and the aircraft when it was seen."""

    ahead_m: float  # on level axes
    left_m: float
    down_m: float
    tilt: Tilt
    place: Place
    below_origin_m: float  # the aircraft's z in LOCAL_POSITION_NED


@dataclass(frozen=True, kw_only=True)
class Copter:
    landing_modes: tuple[int, ...]  # as a heartbeat's custom mode
    may_end_in_landing: tuple[int, ...]  # in these, only EXTENDED_SYS_STATE tells
    hold_mode: tuple[int, ...]  # it keeps its place and height, whatever the throttle stick says
    frame: int  # of LANDING_TARGET
    parameters: Mapping[str, tuple[int, ...]]  # with the values that will do, the best first

    def position(self, seen: Sighting) -> Vector:
        return _in_body(seen) if self.frame == dialect.MAV_FRAME_BODY_FRD else _from_origin(seen)

    def faults(self, values: Mapping[str, float]) -> list[str]:
        """What to change, of those that the autopilot has given."""
        wanted = self.parameters.items()
        return [f"set {name} to {good[0]}" for name, good in wanted if values.get(name, good[0]) not in good]


def _px4_auto(sub_mode: int) -> int:
    return 4 << 16 | sub_mode << 24


ARDUCOPTER = Copter(
    landing_modes=(9,),  # Land
    may_end_in_landing=(3, 6, 21, 27),  # Auto, RTL, SmartRTL and Auto RTL
    hold_mode=(17,),  # Brake
    frame=dialect.MAV_FRAME_BODY_FRD,
    # With any other PLND_STRICT, a lost target makes it climb again or hover, even on an empty battery.
    parameters={"PLND_ENABLED": (1,), "PLND_TYPE": (1,), "PLND_STRICT": (0,), "PLND_YAW_ALIGN": (0,)},
)
PX4 = Copter(
    landing_modes=(_px4_auto(6), _px4_auto(9)),  # Land and Precision Land
    may_end_in_landing=(_px4_auto(4), _px4_auto(5)),  # Mission and Return
    hold_mode=(4, 3),  # Hold
    frame=dialect.MAV_FRAME_LOCAL_NED,
    parameters={"RTL_PLD_MD": (1, 2)},
)


def copter_of(heartbeat: Any) -> Copter | None:
    known = {dialect.MAV_AUTOPILOT_ARDUPILOTMEGA: ARDUCOPTER, dialect.MAV_AUTOPILOT_PX4: PX4}
    return known.get(heartbeat.autopilot) if heartbeat and heartbeat.type in ROTORCRAFT else None


def _in_body(seen: Sighting) -> Vector:
    """Forward, right and down. ArduPilot levels it again by its own attitude."""
    pitch, roll = map(math.radians, seen.tilt)
    pitched = cmath.rect(1, -pitch) * complex(seen.ahead_m, seen.down_m)
    rolled = cmath.rect(1, -roll) * complex(-seen.left_m, pitched.imag)
    return pitched.real, rolled.real, rolled.imag


def _from_origin(seen: Sighting) -> Vector:
    """North, east and down. A place has north and west."""
    way = cmath.rect(1, math.radians(seen.place.heading_deg)) * complex(seen.ahead_m, seen.left_m)
    return seen.place.x + way.real, -(seen.place.y + way.imag), seen.below_origin_m + seen.down_m
