"""A Jetson's set-up wizard, which keeps every service from starting until somebody has answered it."""

from pathlib import Path, PurePosixPath

from .kit import UNITS
from .stock import Root, add_unit

DEFAULT_TARGET = f"{UNITS}/default.target"


def awaits_wizard(root: Root) -> bool:
    return PurePosixPath(root.link_target(DEFAULT_TARGET)).name == "nv-oem-config.target"


def skip_wizard(root: Root, scratch: Path) -> None:
    root.link(DEFAULT_TARGET, "/lib/systemd/system/multi-user.target")
    add_unit(root, "nvresizefs.service", scratch)
