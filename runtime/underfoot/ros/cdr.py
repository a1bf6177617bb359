"""ROS 2 types and their bytes."""

from functools import cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from underfoot.errors import FrameError

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CLOUD = "sensor_msgs/msg/PointCloud2"
TYPES: Any = get_typestore(Stores.ROS2_JAZZY)
TYPES.register(
    get_types_from_msg("uint16 class_id\nstring class_name", "vision_msgs/msg/VisionClass")
    | get_types_from_msg(
        "std_msgs/Header header\nvision_msgs/VisionClass[] class_map\nfloat32 threshold", "vision_msgs/msg/LabelInfo"
    )
    | get_types_from_msg("std_msgs/Header header\nbool percentage\nfloat64 speed_limit", "nav2_msgs/msg/SpeedLimit")
)


@cache
def type_hash(message_type: str) -> str:
    return str(TYPES.hash_rihs01(message_type))


def make(message_type: str, **fields: Any) -> Any:
    """A message of a type such as "std_msgs/Header"."""
    return TYPES.types[message_type.replace("/", "/msg/")](**fields)


def serialised(message: Any) -> bytearray:
    data: bytearray = TYPES.serialize_cdr(message, message.__msgtype__).obj
    return data


def decoded(data: bytes, message_type: str) -> Any:
    try:
        return TYPES.deserialize_cdr(data, message_type)
    except Exception:  # a stranger's bytes fail in many ways
        raise FrameError(f"expected a {message_type} message, found other bytes; check the topic's type") from None


def header(stamp_ns: int, frame_id: str) -> Any:
    seconds, nanoseconds = divmod(stamp_ns, 10**9)
    stamp = make("builtin_interfaces/Time", sec=seconds, nanosec=nanoseconds)
    return make("std_msgs/Header", stamp=stamp, frame_id=frame_id)


def stamp_ns(header: Any) -> int:
    return int(header.stamp.sec * 10**9 + header.stamp.nanosec)


def as_bytes(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)
