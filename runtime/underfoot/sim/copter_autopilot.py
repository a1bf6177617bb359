"""The simulated copter's end of a MAVLink link. It takes an ArduCopter's messages, but is none."""

import math
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from underfoot.mavlink.address import LinkAddress
from underfoot.mavlink.link import dialect
from underfoot.mavlink.wires import Wire, open_wire

from .copter import Copter
from .descent import Descent
from .landscape import Viewpoint

LOITER, LAND, BRAKE = 5, 9, 17
LAG_S = 0.1  # it takes a target to be this old, as PLND_LAG says
TRUST = 0.2  # in each new target, against those before
LOST_S = 2.0  # without a target, after which it lands where it is
PILOT_WAITS_S = 2.0  # of targets, before switching to Land
RANGES_CM = (5, 10_000)
PERIODS_S = {"state": 0.1, "attitude": 0.04, "position": 0.05, "range": 0.1}


class CopterAutopilot:
    """It steers by nothing but LANDING_TARGET and requests for a mode."""

    def __init__(self, descent: Descent, wire: Wire) -> None:
        self._descent = descent
        self._wire = wire
        self._send = dialect.MAVLink(wire, 1, dialect.MAV_COMP_ID_AUTOPILOT1)
        self._send.robust_parsing = True
        self._mode = LOITER
        self._estimates: deque[tuple[float, Viewpoint]] = deque(maxlen=64)
        self._target: complex | None = None
        self._first_target_at = self._last_target_at = -math.inf
        self._due = dict.fromkeys(PERIODS_S, 0.0)

    def take_turn(self) -> None:
        messages = self._send.parse_buffer(self._wire.read()) or []
        with self._descent.now() as copter:
            self._estimates.append((copter.seconds, copter.estimate()))
            for message in messages:
                self._hear(message, copter)
            self._steer(copter)
            for stream, period in PERIODS_S.items():
                if copter.seconds >= self._due[stream]:
                    self._due[stream] = max(self._due[stream] + period, copter.seconds)
                    self._stream(stream, copter)

    def _hear(self, message: Any, copter: Copter) -> None:
        if message.get_type() == "LANDING_TARGET":
            if message.frame == dialect.MAV_FRAME_BODY_FRD and message.position_valid and message.distance > 0:
                self._note_target(message, copter.seconds)
        elif message.get_type() == "STATUSTEXT":
            self._descent.said = message.text
        elif getattr(message, "command", None) == dialect.MAV_CMD_DO_SET_MODE and message.param2 == BRAKE != self._mode:
            self._mode = BRAKE
            self._descent.aborted_at = copter.seconds
            copter.stay()

    def _note_target(self, message: Any, seconds: float) -> None:
        _, then = min(self._estimates, key=lambda estimate: abs(estimate[0] - (seconds - LAG_S)))
        ray = np.array([message.x, -message.y, -message.z])
        x, y, _ = then.turn() @ ray * message.distance / np.linalg.norm(ray)
        place = complex(then.x + x, then.y + y)
        if self._target is None:
            self._target, self._first_target_at = place, seconds
        self._target += TRUST * (place - self._target)
        self._last_target_at = seconds

    def _steer(self, copter: Copter) -> None:
        if self._target is not None and copter.seconds - self._last_target_at > LOST_S:
            self._target = None
            copter.stay()
        if self._mode == LOITER and self._last_target_at - self._first_target_at >= PILOT_WAITS_S:
            self._mode = LAND
        copter.landing = self._mode == LAND
        if copter.landing and self._target is not None:
            copter.goal = self._target

    def _stream(self, stream: str, copter: Copter) -> None:
        _, at = self._estimates[-1]
        ms = round(1000 * copter.seconds)
        if stream == "state":
            flags = dialect.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | dialect.MAV_MODE_FLAG_SAFETY_ARMED
            kind = dialect.MAV_TYPE_QUADROTOR, dialect.MAV_AUTOPILOT_ARDUPILOTMEGA
            self._send.heartbeat_send(*kind, flags, self._mode, dialect.MAV_STATE_ACTIVE)
            flying = dialect.MAV_LANDED_STATE_LANDING if copter.landing else dialect.MAV_LANDED_STATE_IN_AIR
            self._send.extended_sys_state_send(0, dialect.MAV_LANDED_STATE_ON_GROUND if copter.landed else flying)
        elif stream == "attitude":
            angles = at.roll_deg, -at.pitch_deg, math.remainder(-at.heading_deg, 360)
            self._send.attitude_send(ms, *map(math.radians, angles), 0, 0, 0)
        elif stream == "position":
            speeds = copter.velocity.real, -copter.velocity.imag, copter.sink
            self._send.local_position_ned_send(ms, at.x, -at.y, -at.height, *speeds)
        else:  # along its own down axis
            range_cm = round(100 * copter.height / copter.viewpoint().turn()[2, 2])
            self._send.distance_sensor_send(ms, *RANGES_CM, range_cm, 0, 0, dialect.MAV_SENSOR_ROTATION_PITCH_270, 0)


@contextmanager
def copter_autopilot(descent: Descent, listening: LinkAddress) -> Iterator[None]:
    """Flies the copter on a thread, and speaks to the port on loopback where underfoot is `listening`."""
    wire = open_wire(replace(listening, kind="udpout"), baud=0)
    autopilot = CopterAutopilot(descent, wire)
    done = threading.Event()

    def fly() -> None:
        with closing(wire):
            while not done.is_set():
                autopilot.take_turn()

    pilot = threading.Thread(target=fly, name="underfoot-copter", daemon=True)
    pilot.start()
    try:
        yield
    finally:
        done.set()
        pilot.join(0.3)
