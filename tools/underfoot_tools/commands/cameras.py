import re

import click

from underfoot import UnderfootError
from underfoot_tools.reports.tables import text_table

# A Raspberry Pi's receivers, image processors and codecs, which only libcamera can use.
_PI_INTERNALS = re.compile(r"bcm2835|pispbe|rp1-cfe|unicam|rpivid|rpi-hevc")


@click.command()
def cameras() -> None:
    """List the attached cameras, with the SOURCE for each."""
    from underfoot.sources.cameras.jetson import is_csi
    from underfoot.sources.cameras.picamera import picamera2_class
    from underfoot.sources.cameras.thermal import THERMAL_CAMERAS
    from underfoot.sources.cameras.usb import video_devices

    devices = video_devices()
    schemes = {camera.usb_id: f"{camera.scheme}:" for camera in THERMAL_CAMERAS}
    csi = [device for device in devices if is_csi(device)]
    internal = [device for device in devices if _PI_INTERNALS.search(device.name)]
    rows = [(f"jetson:{number}", device.name) for number, device in enumerate(csi)]
    rows += [(schemes.get(d.usb_id, "") + d.path, d.name) for d in devices if d not in csi + internal]
    try:
        found = enumerate(picamera2_class().global_camera_info())
        rows += [(f"picamera2:{number}", info["Model"]) for number, info in found if "usb" not in info["Id"]]
    except UnderfootError as error:
        if internal:  # anywhere but on a Pi, nobody misses picamera2
            click.echo(f"Ribbon cameras are not listed: {error}", err=True)
    click.echo(text_table(["Source", "Camera"], rows) if rows else "No camera is attached; sim: works without one.")
