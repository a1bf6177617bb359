"""Depth, points and odometry from ROS topics."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from underfoot.config.settings import Settings
from underfoot.errors import FrameError
from underfoot.ros.cdr import decoded, stamp_ns
from underfoot.ros.measures import MESSAGE_TYPES, depth_of, on_vehicle, place_of, taken_at
from underfoot.ros.nodes import open_node

from .state import Vehicle

log = logging.getLogger(__name__)


def tell(vehicle: Vehicle, sensor: str, message: Any, settings: Settings, *, at: float) -> None:
    if sensor == "depth":
        vehicle.measures.tell("depth", depth_of(message), at=at, stamp_ns=stamp_ns(message.header))
    elif sensor == "points":
        vehicle.measures.tell("points", on_vehicle(message, settings), at=at, stamp_ns=stamp_ns(message.header))
    else:
        vehicle.tell_odometry(*place_of(message), at=at)


@contextmanager
def measures_feed(settings: Settings, vehicle: Vehicle) -> Iterator[None]:
    refused: set[str] = set()

    def take(sensor: str, data: bytes, message_type: str) -> None:
        try:
            if message_type != MESSAGE_TYPES[sensor]:
                raise FrameError(f"expected {MESSAGE_TYPES[sensor]}, found {message_type}")
            message = decoded(data, message_type)
            tell(vehicle, sensor, message, settings, at=taken_at(stamp_ns(message.header)) or time.monotonic())
        except FrameError as error:  # the loop then says that it is silent
            if sensor not in refused:
                log.warning("source.%s: %s", sensor, error)
            refused.add(sensor)

    with closing(open_node(settings.ros, "underfoot_geometry")) as node:
        for sensor in settings.source.sensors:
            node.subscribe(getattr(settings.source, sensor), MESSAGE_TYPES[sensor], partial(take, sensor))
        yield
