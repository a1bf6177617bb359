"""Places, turns and velocities as ROS 2 messages."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from .cdr import as_bytes, decoded, make

TWIST = "geometry_msgs/msg/Twist"
TWIST_STAMPED = "geometry_msgs/msg/TwistStamped"
FLOAT32 = 7  # as a PointField names it
POINT_BYTES = 12


def pose(x: float, y: float, yaw: float = 0.0) -> Any:
    position = make("geometry_msgs/Point", x=x, y=y, z=0.0)
    turn = make("geometry_msgs/Quaternion", x=0.0, y=0.0, z=math.sin(yaw / 2), w=math.cos(yaw / 2))
    return make("geometry_msgs/Pose", position=position, orientation=turn)


def transforms(header: Any, child_frame: str, *, place: Sequence[float], rotation: np.ndarray) -> Any:
    """A message for /tf_static. The rotation's columns are the child's axes."""
    turn = cv2.Rodrigues(np.asarray(rotation, float))[0].ravel()
    angle = float(np.linalg.norm(turn))
    x, y, z = (turn * np.sinc(angle / 2 / np.pi) / 2).tolist()
    quaternion = make("geometry_msgs/Quaternion", x=x, y=y, z=z, w=math.cos(angle / 2))
    transform = make("geometry_msgs/Transform", translation=_vector(*place), rotation=quaternion)
    stamped = make("geometry_msgs/TransformStamped", header=header, child_frame_id=child_frame, transform=transform)
    return make("tf2_msgs/TFMessage", transforms=[stamped])


def twist(ahead: float, turn: float, left: float = 0.0) -> Any:
    return make("geometry_msgs/Twist", linear=_vector(ahead, left, 0), angular=_vector(0, 0, turn))


def read_twist(data: bytes, message_type: str) -> tuple[tuple[float, float, float], Any]:
    """What `twist` takes, from a Twist or a TwistStamped, and the header if there is one."""
    if message_type == TWIST_STAMPED:
        stamped = decoded(data, TWIST_STAMPED)
        message, header = stamped.twist, stamped.header
    else:
        message, header = decoded(data, TWIST), None
    return (message.linear.x, message.angular.z, message.linear.y), header


def cloud(header: Any, points: np.ndarray) -> Any:
    """Of rows x columns x 3 float32."""
    height, width, _ = points.shape
    fields = [
        make("sensor_msgs/PointField", name=axis, offset=4 * index, datatype=FLOAT32, count=1)
        for index, axis in enumerate("xyz")
    ]
    return make(
        "sensor_msgs/PointCloud2",
        header=header,
        height=height,
        width=width,
        fields=fields,
        is_bigendian=False,
        point_step=POINT_BYTES,
        row_step=POINT_BYTES * width,
        data=as_bytes(points),
        is_dense=False,
    )


def _vector(x: float, y: float, z: float) -> Any:
    return make("geometry_msgs/Vector3", x=float(x), y=float(y), z=float(z))
