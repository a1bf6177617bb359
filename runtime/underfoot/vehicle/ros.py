"""Tilt and altitude from ROS topics."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from underfoot.config.sections import RosConfig, VehicleConfig
from underfoot.errors import FrameError
from underfoot.ros.cdr import decoded
from underfoot.ros.nodes import open_node

from .state import Vehicle

IMU = "sensor_msgs/msg/Imu"
RANGE = "sensor_msgs/msg/Range"


@contextmanager
def ros_feed(settings: RosConfig, topics: VehicleConfig, vehicle: Vehicle) -> Iterator[None]:
    def on_imu(data: bytes, message_type: str) -> None:
        with suppress(FrameError):
            message = decoded(data, IMU)
            x, y, z, w = (getattr(message.orientation, axis) for axis in "xyzw")
            # A first covariance of -1 says that the sensor gives no orientation.
            if message.orientation_covariance[0] != -1 and abs(x * x + y * y + z * z + w * w - 1) < 0.01:
                pitch = math.asin(max(-1, min(1, 2 * (w * y - z * x))))
                roll = math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
                vehicle.tell_tilt(math.degrees(pitch), math.degrees(roll))

    def on_range(data: bytes, message_type: str) -> None:
        for padding in (b"", bytes(4)):  # Humble's message lacks the last field
            with suppress(FrameError):
                message = decoded(data + padding, RANGE)
                if message.min_range <= message.range < message.max_range:
                    vehicle.tell_altitude(message.range)
                return

    with closing(open_node(settings, "underfoot_vehicle")) as node:
        if topics.imu:
            node.subscribe(topics.imu, IMU, on_imu)
        if topics.range:
            node.subscribe(topics.range, RANGE, on_range)
        yield
