"""The cameras that are attached to this machine."""

import re
from collections.abc import Callable

from underfoot import UnderfootError
from underfoot.sources.cameras.jetson import is_csi
from underfoot.sources.cameras.picamera import picamera2_class
from underfoot.sources.cameras.thermal import THERMAL_CAMERAS
from underfoot.sources.cameras.usb import video_devices

# A Raspberry Pi's receivers, image processors and codecs, which only libcamera can use.
_PI_INTERNALS = re.compile(r"bcm2835|pispbe|rp1-cfe|unicam|rpivid|rpi-hevc")


def attached_cameras(warn: Callable[[str], None]) -> list[tuple[str, str]]:
    """Each camera's address and name."""
    devices = video_devices()
    on_jetson = [device for device in devices if is_csi(device)]
    pi_internals = [device for device in devices if _PI_INTERNALS.search(device.name)]
    others = [device for device in devices if device not in on_jetson + pi_internals]
    schemes = {camera.usb_id: f"{camera.scheme}:" for camera in THERMAL_CAMERAS}

    cameras = [(f"jetson:{number}", device.name) for number, device in enumerate(on_jetson)]
    cameras += [(schemes.get(device.usb_id, "") + device.path, device.name) for device in others]
    try:
        cameras += _pi_ribbon_cameras()
    except UnderfootError as error:
        is_absent = getattr(error.__cause__, "name", None) == "picamera2"
        if pi_internals or not is_absent:  # anywhere but on a Pi, nobody misses picamera2
            warn(f"Ribbon cameras are not listed: {error}")
    return cameras


def _pi_ribbon_cameras() -> list[tuple[str, str]]:
    found = enumerate(picamera2_class().global_camera_info())
    return [(f"picamera2:{number}", info["Model"]) for number, info in found if "usb" not in info["Id"]]
