"""Depth images, point clouds and odometry, out of their messages."""

import math
import time
from typing import Any

import cv2
import numpy as np

from underfoot.camera.rays import tilted
from underfoot.config.settings import Settings
from underfoot.errors import FrameError
from underfoot.frames import MOST_POINTS

from .cdr import CLOUD, IMAGE
from .images import samples_of

ODOMETRY = "nav_msgs/msg/Odometry"
MESSAGE_TYPES = {"depth": IMAGE, "points": CLOUD, "odometry": ODOMETRY}  # by their keys in `source`
OLDEST_STAMP_S = 3600.0
_FLOATS = {7: "f4", 8: "f8"}  # as a PointField names them


def taken_at(stamp_ns: int) -> float | None:
    """On the monotonic clock. A stamp from another clock than the system's, such as a simulator's, says nothing."""
    age = (time.time_ns() - stamp_ns) / 1e9
    return time.monotonic() - age if 0 <= age < OLDEST_STAMP_S else None


def depth_of(image: Any) -> np.ndarray:
    """In metres. As ROS has it, whole numbers are millimetres."""
    if image.__msgtype__ != IMAGE or image.encoding.lower() not in ("32fc1", "16uc1", "mono16"):
        found = getattr(image, "encoding", image.__msgtype__)
        raise FrameError(f"expected depth as an Image in 32FC1 or 16UC1, found {found[:40]}")
    if image.encoding.lower() == "32fc1":
        return samples_of(image, "f4", channels=1)[..., 0]
    return samples_of(image, "u2", channels=1)[..., 0] * np.float32(0.001)


def points_of(cloud: Any) -> np.ndarray:
    """Nx3, on the cloud's own axes."""
    fields = {field.name: field for field in getattr(cloud, "fields", ())}
    if not all(axis in fields and fields[axis].datatype in _FLOATS for axis in "xyz"):
        raise FrameError("expected a PointCloud2 with x, y and z as floats")
    if cloud.height * cloud.width > MOST_POINTS:
        raise FrameError(f"expected at most {MOST_POINTS:,} points, found {cloud.height * cloud.width:,}")
    shape = cloud.height, cloud.width
    points = np.empty((*shape, 3), np.float32)
    try:
        for index, axis in enumerate("xyz" if points.size else ""):
            kind = (">" if cloud.is_bigendian else "<") + _FLOATS[fields[axis].datatype]
            steps = cloud.row_step, cloud.point_step
            points[..., index] = np.ndarray(shape, kind, cloud.data, fields[axis].offset, steps)
    except (TypeError, ValueError):
        raise FrameError(f"expected {cloud.height} rows of {cloud.width} points, found too few bytes") from None
    return points.reshape(-1, 3)


def on_vehicle(cloud: Any, settings: Settings) -> np.ndarray:
    """Its points on the vehicle's axes."""
    points = points_of(cloud)
    pose = settings.source.points_pose
    if pose is None and cloud.header.frame_id.lstrip("/") != settings.ros.base_frame:
        raise FrameError(
            f"expected points in the frame {settings.ros.base_frame}, found {cloud.header.frame_id[:40]!r}; "
            "say where that frame is with source.points_pose"
        )
    if pose is None or not len(points):
        return points
    *place, roll, pitch, yaw = pose
    turn = cv2.Rodrigues(np.array([0, 0, math.radians(yaw)]))[0] @ tilted(pitch, roll)
    moved: np.ndarray = cv2.transform(points[None], np.column_stack([turn, place]))[0]
    moved[(moved == np.array(place, np.float32)).all(axis=1)] = np.nan  # many lidars give zeros where nothing came back
    return moved


def place_of(odometry: Any) -> tuple[float, float, float]:
    """x, y and the heading in degrees."""
    pose = odometry.pose.pose
    x, y, z, w = (getattr(pose.orientation, axis) for axis in "xyzw")
    heading = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    return pose.position.x, pose.position.y, math.degrees(heading)
