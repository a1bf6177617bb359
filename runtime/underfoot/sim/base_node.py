"""The simulated vehicle as a ROS 2 robot: it takes `cmd_vel`, and gives `odom` and `depth`."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import numpy as np

from underfoot.config.settings import Settings
from underfoot.errors import FrameError
from underfoot.ros.cdr import IMAGE, header, make, serialised
from underfoot.ros.geometry import TWIST, TWIST_STAMPED, pose, read_twist, twist
from underfoot.ros.images import image
from underfoot.ros.nodes import open_node

from .rover import Odometry, Rover
from .stereo import as_stereo

PERIOD_S = 0.03
ODOMETRY_FRAME = "odom"


@contextmanager
def base_node(
    rover: Rover, take_depth: Callable[[], tuple[float, np.ndarray] | None], settings: Settings
) -> Iterator[None]:
    """It goes on whatever happens to the camera, as a real base would.

    `take_depth` gives the newest frame's time and true depth, once.
    """
    ros = settings.ros
    done = threading.Event()
    rng = np.random.default_rng(0)

    def obey(data: bytes, message_type: str) -> None:
        with suppress(FrameError):
            rover.command(*read_twist(data, message_type)[0])

    with closing(open_node(ros, "underfoot_simulator")) as node:
        odometry = node.outlet(ros.topic("odom"), "nav_msgs/msg/Odometry")
        depth = node.outlet(ros.topic("depth"), IMAGE)
        node.subscribe(ros.topic("cmd_vel"), TWIST_STAMPED if settings.gate.stamped else TWIST, obey)

        def publish() -> None:
            while not done.wait(PERIOD_S):
                stamp_ns = time.time_ns()
                at = rover.odometry()
                if odometry.wanted:
                    odometry.put(serialised(_odometry(at, stamp_ns, ros.base_frame)))
                if depth.wanted and (taken := take_depth()):
                    captured, metres = taken
                    stamped = header(stamp_ns - round(1e9 * (time.monotonic() - captured)), ros.camera_frame)
                    depth.put(serialised(image(stamped, as_stereo(metres, rng))))

        publisher = threading.Thread(target=publish, name="underfoot-simulator", daemon=True)
        publisher.start()
        try:
            yield
        finally:
            done.set()
            publisher.join()


def _odometry(at: Odometry, stamp_ns: int, base_frame: str) -> Any:
    exact = np.zeros(36)
    return make(
        "nav_msgs/Odometry",
        header=header(stamp_ns, ODOMETRY_FRAME),
        child_frame_id=base_frame,
        pose=make("geometry_msgs/PoseWithCovariance", pose=pose(at.x, at.y, at.yaw), covariance=exact),
        twist=make("geometry_msgs/TwistWithCovariance", twist=twist(at.speed, at.turn), covariance=exact),
    )
