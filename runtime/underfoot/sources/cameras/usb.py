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
    stable = {link.resolve().name: str(link) for link in BY_ID.glob("*")}
    return [
        Device(
            stable.get(node.name, f"/dev/{node.name}"),
            _attribute(node / "name"),
            ":".join(filter(None, (_attribute(node / "device/.." / name) for name in ("idVendor", "idProduct")))),
        )
        for node in sorted(SYSFS.glob("video*"), key=natural_order)
        if _attribute(node / "index") == "0"
    ]


def _attribute(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:  # not a USB device, or unplugged just now
        return ""
