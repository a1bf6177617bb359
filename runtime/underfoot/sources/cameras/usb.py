"""Finding V4L2 devices, through sysfs."""

from dataclasses import dataclass
from pathlib import Path

from underfoot.system.files import natural_order

SYSFS = Path("/sys/class/video4linux")
BY_ID = Path("/dev/v4l/by-id")


@dataclass(frozen=True)
class Device:
    path: str  # one that survives replugging, where udev gives one
    name: str
    usb_id: str  # vendor:product, or empty


def video_devices() -> list[Device]:
    """Each camera's first node; a USB camera's second one carries only metadata."""
    stable_paths = {link.resolve().name: str(link) for link in BY_ID.glob("*")}
    return [
        Device(
            path=stable_paths.get(node.name, f"/dev/{node.name}"), name=_attribute(node / "name"), usb_id=_usb_id(node)
        )
        for node in sorted(SYSFS.glob("video*"), key=natural_order)
        if _attribute(node / "index") == "0"
    ]


def _usb_id(node: Path) -> str:
    port = node / "device" / ".."  # `device` links to one of the port's interfaces
    parts = _attribute(port / "idVendor"), _attribute(port / "idProduct")
    return ":".join(filter(None, parts))


def _attribute(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:  # not a USB device, or unplugged just now
        return ""
