"""A calibration from a camera driver's `CameraInfo`."""

import queue
from contextlib import closing
from typing import Any

import numpy as np

from underfoot.camera.calibration import lens_from
from underfoot.camera.lens import Lens
from underfoot.config.settings import Settings
from underfoot.errors import ConfigError, SensorError

from .cdr import decoded
from .nodes import open_node

CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
WAIT_S = 10.0
LONG_WAIT_S = 60.0  # with `source.wait`, for a driver that starts at the same boot


def lens_from_topic(settings: Settings) -> Lens:
    topic = settings.mounting.camera_info
    assert topic
    wait_s = LONG_WAIT_S if settings.source.wait else WAIT_S
    arrived: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    with closing(open_node(settings.ros, "underfoot_calibration")) as node:
        node.subscribe(topic, CAMERA_INFO, lambda data, _: arrived.put(data))
        if settings.source.address.lower().startswith("ros:"):  # many drivers send nothing until pictures are wanted
            node.subscribe("/" + settings.source.address[4:].lstrip("/"), "sensor_msgs/msg/Image", lambda *_: None)
        try:
            data = arrived.get(timeout=wait_s)
        except queue.Empty:
            raise SensorError(
                f"{topic}: no CameraInfo came in {wait_s:.0f} s; start the camera's driver, and check "
                "mounting.camera_info and ros.domain"
            ) from None
    return _lens_of(decoded(data, CAMERA_INFO), topic, settings)


def _lens_of(info: Any, topic: str, settings: Settings) -> Lens:
    is_cropped = (info.roi.width, info.roi.height) not in ((0, 0), (info.width, info.height))
    if max(info.binning_x, info.binning_y) > 1 or is_cropped:
        raise ConfigError(
            f"{topic}: expected the camera's whole picture, found binning or a region; "
            "calibrate in this mode, and name that file in mounting.calibration"
        )
    if not np.any(info.k):
        raise ConfigError(f"{topic}: the driver has no calibration; calibrate the camera first")
    entries = {"width": info.width, "height": info.height}
    if "rect" in settings.source.address.rpartition("image")[2]:  # as ROS names a picture without its distortion
        entries |= {"k": info.p.reshape(3, 4)[:, :3], "d": np.zeros(5)}
    elif len(info.d):
        entries |= {"k": info.k, "d": info.d, "distortionmodel": info.distortion_model}
    else:
        entries |= {"k": info.k, "d": np.zeros(5)}
    return lens_from(lambda: entries, topic, settings.mounting.lens)
