"""Tilt, altitude and odometry from an autopilot's messages."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from underfoot.config.sections import MavlinkConfig
from underfoot.mavlink.link import Link, dialect

from .state import ALTITUDE_AGE_S, TILT_AGE_S, Reading, Vehicle

INVALID_SIGNAL = 1  # as a range finder's quality; 0 says that it is not known
# How many of each message are wanted in a second.
STREAMS = {
    dialect.MAVLINK_MSG_ID_ATTITUDE: 25,
    dialect.MAVLINK_MSG_ID_DISTANCE_SENSOR: 10,
    dialect.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: 5,
    dialect.MAVLINK_MSG_ID_LOCAL_POSITION_NED: 20,
}


class Telemetry:
    def __init__(self, tell: Callable[[Reading], None]) -> None:
        self._tell = tell
        self._ranged_at = -math.inf
        self._attitude: Any = None
        self._turned_at = -math.inf

    def hear(self, message: Any, now: float) -> None:
        message_type = message.get_type()
        if message_type == "ATTITUDE":  # MAVLink's pitch is nose up
            self._tell(Reading(at=now, tilt=(-math.degrees(message.pitch), math.degrees(message.roll))))
            self._attitude = message
            self._turned_at = now
        elif message_type == "LOCAL_POSITION_NED" and now - self._turned_at <= TILT_AGE_S:
            yaw = self._attitude.yaw + self._attitude.yawspeed * (now - self._turned_at)
            self._tell(Reading(at=now, odometry=(message.x, -message.y, -math.degrees(yaw))))  # from north and east
        elif message_type == "DISTANCE_SENSOR" and _gives_height(message):
            self._ranged_at = now
            self._tell(Reading(at=now, altitude=message.current_distance / 100 * self._uprightness(now)))
        elif message_type == "GLOBAL_POSITION_INT" and now - self._ranged_at > ALTITUDE_AGE_S:
            # Above home, which is the ground only if that is flat.
            self._tell(Reading(at=now, altitude=message.relative_alt / 1000))

    def _uprightness(self, now: float) -> float:
        """The height's share of a range, which is measured along the aircraft's own down axis."""
        if now - self._turned_at > ALTITUDE_AGE_S:
            return 1.0
        return math.cos(self._attitude.pitch) * math.cos(self._attitude.roll)


def _gives_height(sensor: Any) -> bool:
    return bool(
        sensor.orientation == dialect.MAV_SENSOR_ROTATION_PITCH_270
        and sensor.signal_quality != INVALID_SIGNAL
        and sensor.min_distance < sensor.current_distance < sensor.max_distance
    )


@contextmanager
def mavlink_feed(port: int, vehicle: Vehicle, *, system: int | None = None) -> Iterator[None]:
    """Listens on loopback, and never sends."""
    link = Link(MavlinkConfig(address=f"udpin:127.0.0.1:{port}", system=system))
    telemetry = Telemetry(vehicle.hear)
    done = threading.Event()

    def listen() -> None:
        with closing(link):
            while not done.is_set():
                for message in link.receive(trusting=True):  # a program that only forwards readings has no heartbeat
                    telemetry.hear(message, time.monotonic())

    reader = threading.Thread(target=listen, name="underfoot-mavlink", daemon=True)
    reader.start()
    try:
        yield
    finally:
        done.set()
        reader.join(0.3)
