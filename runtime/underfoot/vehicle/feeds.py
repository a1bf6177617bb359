"""The links over which a config says that the vehicle tells of itself."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial

from underfoot.config.settings import Settings
from underfoot.system.extras import require

from .state import Vehicle

Feed = Callable[[Vehicle], AbstractContextManager[object]]  # it tells the vehicle for as long as its block runs


def feeds_for(settings: Settings, *, from_files: bool) -> list[Feed]:
    """A bag or a recording brings its own depth, points and odometry."""
    feeds: list[Feed] = []
    if settings.source.sensors and not from_files:
        require("ros")
        from .ros_measures import measures_feed

        feeds.append(partial(measures_feed, settings))
    if settings.vehicle.imu or settings.vehicle.range:
        require("ros")
        from .ros import ros_feed

        feeds.append(partial(ros_feed, settings.ros, settings.vehicle))
    if settings.vehicle.mavlink_port:
        require("mavlink")
        from .mavlink import mavlink_feed

        feeds.append(partial(mavlink_feed, settings.vehicle.mavlink_port, system=settings.mavlink.system))
    return feeds
