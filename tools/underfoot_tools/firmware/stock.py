"""What a stock operating system is and holds, read from its root file system."""

import re
from collections.abc import Sequence
from email.parser import HeaderParser
from pathlib import Path

from underfoot import UnderfootError

from .profiles import Board, System, profile, profiles
from .roots import FolderRoot, Root


class Stock:
    """A Debian or Ubuntu system: its release, and its packages."""

    def __init__(self, root: Root) -> None:
        self._name = root.name
        codename = re.search(r"(?m)^VERSION_CODENAME=\"?(\w+)", root.read("usr/lib/os-release"))
        if not codename:
            raise UnderfootError(
                f"{root.name}: expected a Debian or Ubuntu root file system, found no usr/lib/os-release; "
                "for a Jetson, name Linux_for_Tegra/rootfs"
            )
        self.codename = codename[1]
        self._packages = _installed_packages(root)

    def system_for(self, board: Board) -> System:
        """Its profile, if it can run underfoot on that board."""
        if self.codename not in board.systems:
            raise UnderfootError(
                f"{self._name}: expected {' or '.join(board.systems)} for the board {board.name}, "
                f"found {self.codename}; use another image, or another --board"
            )
        if self._packages.get("dpkg") != board.architecture:
            raise UnderfootError(
                f"{self._name}: expected an {board.architecture} system, found {self._packages.get('dpkg')}; "
                "use the 64-bit image for this board"
            )
        self.require(["python3", "systemd"], "underfoot")
        return profile(System, self.codename)

    def require_ros(self) -> None:
        if not any(re.fullmatch(r"ros-\w+-rclpy", name) for name in self._packages):
            raise UnderfootError(
                f"{self._name}: ros.middleware is rclpy, and this system has no ROS 2; boot it once with a network "
                "and install ros-base, or name the setup.bash of your own build in ros.setup"
            )

    def require(self, packages: Sequence[str], needed_by: str) -> None:
        """Raises unless it has these packages. `needed_by` is for the error."""
        missing = " ".join(name for name in packages if name not in self._packages)
        if missing:
            raise UnderfootError(
                f"{self._name}: {needed_by} needs {missing}, which this system lacks; use an image that has it, or "
                f"boot this one once with a network and run: sudo apt install --no-install-recommends {missing}"
            )


def _installed_packages(root: Root) -> dict[str, str]:
    """Each package's architecture, by its name."""
    entries = map(HeaderParser().parsestr, root.read("var/lib/dpkg/status").split("\n\n"))
    installed = [entry for entry in entries if entry.get("Status", "").endswith(" installed")]
    return {entry["Package"]: entry["Architecture"] for entry in installed}


def running_board(root: Path) -> Board:
    """The board whose root this is, by the model in its device tree. A PC has none."""
    model = FolderRoot(root).read("sys/firmware/devicetree/base/model").strip("\0\n")
    for board in profiles(Board).values():
        if board.recognised_by and re.search(board.recognised_by, model):
            return board
        if not board.recognised_by and not model:
            return board
    raise UnderfootError(f"no profile is for {model}; name the nearest with --board: {', '.join(profiles(Board))}")
