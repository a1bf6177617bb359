"""Tilt and altitude from an autopilot. Nothing is ever sent to it."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from underfoot.errors import UnderfootError

from .state import ALTITUDE_AGE_S, Vehicle

DOWNWARD = 25  # MAV_SENSOR_ROTATION_PITCH_270


@contextmanager
def mavlink_feed(port: int, vehicle: Vehicle) -> Iterator[None]:
    from pymavlink import mavutil

    try:
        link = mavutil.mavlink_connection(f"udpin:127.0.0.1:{port}")
    except OSError as error:
        raise UnderfootError(f"cannot listen for MAVLink on port {port} ({error.strerror}); choose another") from None
    done = threading.Event()
    reader = threading.Thread(target=_listen, args=(link, vehicle, done), name="underfoot-mavlink", daemon=True)
    reader.start()
    try:
        yield
    finally:
        done.set()
        reader.join(0.3)
        link.close()


def _listen(link: Any, vehicle: Vehicle, done: threading.Event) -> None:
    ranged_at = -math.inf
    while not done.is_set():
        with suppress(OSError, ValueError):
            message = link.recv_match(blocking=True, timeout=0.1)
            message_type = message and message.get_type()
            if message_type == "ATTITUDE":  # MAVLink's pitch is nose up
                vehicle.tell_tilt(-math.degrees(message.pitch), math.degrees(message.roll))
            elif message_type == "DISTANCE_SENSOR" and message.orientation == DOWNWARD:
                if message.min_distance < message.current_distance < message.max_distance:
                    ranged_at = time.monotonic()
                    vehicle.tell_altitude(message.current_distance / 100)
            elif message_type == "GLOBAL_POSITION_INT" and time.monotonic() - ranged_at > ALTITUDE_AGE_S:
                # Above home, which is the ground only if that is flat.
                vehicle.tell_altitude(message.relative_alt / 1000)
