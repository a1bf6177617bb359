"""What a stock system starts at its next boot.

A Jetson has a set-up wizard, which keeps every service from starting until somebody has answered it.
"""

from pathlib import Path, PurePosixPath

from underfoot_tools.firmware.places import UNITS, WANTED
from underfoot_tools.firmware.profiles import FIRMWARE
from underfoot_tools.firmware.roots import Root

DEFAULT_TARGET = f"{UNITS}/default.target"


def add_unit(root: Root, name: str, scratch: Path) -> None:
    """Adds one of firmware_cfg's units, to start at the next boot."""
    (scratch / name).write_text((FIRMWARE / name).read_text())
    root.put(scratch / name, f"{UNITS}/{name}", 0o644)
    root.link(f"{WANTED}/{name}", f"/{UNITS}/{name}")


def awaits_wizard(root: Root) -> bool:
    return PurePosixPath(root.link_target(DEFAULT_TARGET)).name == "nv-oem-config.target"


def skip_wizard(root: Root, scratch: Path) -> None:
    root.link(DEFAULT_TARGET, "/lib/systemd/system/multi-user.target")
    add_unit(root, "nvresizefs.service", scratch)
