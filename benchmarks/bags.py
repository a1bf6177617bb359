"""ROS 2 bags of a drive, as a robot would have recorded them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import Writer

from underfoot.ros.cdr import TYPES, header, make, serialised, stamp_ns
from underfoot.ros.geometry import pose, twist
from underfoot.ros.images import image


def write_bag(path: Path, messages: Iterable[tuple[str, Any]]) -> Path:
    """Each message comes with its topic."""
    with Writer(path, version=8) as bag:
        links = {}
        for topic, message in messages:
            if topic not in links:
                links[topic] = bag.add_connection(topic, message.__msgtype__, typestore=TYPES)
            bag.write(links[topic], stamp_ns(message.header), bytes(serialised(message)))
    return path


def picture(seconds: float, pixels: np.ndarray) -> Any:
    return image(header(round(seconds * 1e9), "camera"), pixels)


def odometry(seconds: float, x: float, y: float, yaw: float) -> Any:
    return make(
        "nav_msgs/Odometry",
        header=header(round(seconds * 1e9), "odom"),
        child_frame_id="base_footprint",
        pose=make("geometry_msgs/PoseWithCovariance", pose=pose(x, y, yaw), covariance=np.zeros(36)),
        twist=make("geometry_msgs/TwistWithCovariance", twist=twist(0, 0), covariance=np.zeros(36)),
    )
