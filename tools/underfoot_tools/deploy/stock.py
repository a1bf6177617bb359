"""What a stock operating system is and holds, read from its root file system."""

import filecmp
import re
import shutil
from collections.abc import Sequence
from email.parser import HeaderParser
from pathlib import Path
from typing import Protocol

from underfoot import UnderfootError
from underfoot.system.files import whole_file

from .kit import UNITS, WANTED
from .profiles import FIRMWARE, Board, System, profile, profiles
from .store import relink


class Root(Protocol):
    """Paths start from the root, without a slash."""

    name: str

    def read(self, path: str) -> str:
        """Empty if there is no such file."""

    def link_target(self, path: str) -> str:
        """Empty if there is no such link."""

    def free_bytes(self) -> int: ...

    def put(self, source: Path, path: str, mode: int) -> None:
        """Also reads it back."""

    def link(self, path: str, target: str) -> None: ...


def add_unit(root: Root, name: str, scratch: Path) -> None:
    """One of firmware_cfg's, to start at the next boot."""
    (scratch / name).write_text((FIRMWARE / name).read_text())
    root.put(scratch / name, f"{UNITS}/{name}", 0o644)
    root.link(f"{WANTED}/{name}", f"/{UNITS}/{name}")


class FolderRoot:
    def __init__(self, folder: Path) -> None:
        self.name, self._folder = str(folder), folder

    def read(self, path: str) -> str:
        return (self._folder / path).read_text(errors="replace") if (self._folder / path).is_file() else ""

    def link_target(self, path: str) -> str:
        link = self._folder / path
        return str(link.readlink()) if link.is_symlink() else ""

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._folder).free

    def put(self, source: Path, path: str, mode: int) -> None:
        with whole_file(self._inside(path)) as partial:
            partial.touch(mode)
            shutil.copyfile(source, partial)
            partial.chmod(mode)
        if not filecmp.cmp(source, self._folder / path, shallow=False):
            raise UnderfootError(f"{self._folder / path} does not read back as written; check the disk")

    def link(self, path: str, target: str) -> None:
        relink(self._inside(path), target)

    def _inside(self, path: str) -> Path:
        """An absolute link in another machine's root would lead to this machine's files."""
        place = self._folder / path
        if not place.parent.resolve().is_relative_to(self._folder.resolve()):
            raise UnderfootError(f"{place.parent} leads out of {self._folder}; make it a plain folder")
        place.parent.mkdir(parents=True, exist_ok=True)
        return place


class Stock:
    def __init__(self, root: Root) -> None:
        self._name = root.name
        codename = re.search(r"(?m)^VERSION_CODENAME=\"?(\w+)", root.read("usr/lib/os-release"))
        if not codename:
            raise UnderfootError(
                f"{root.name}: expected a Debian or Ubuntu root file system, found no usr/lib/os-release; "
                "for a Jetson, name Linux_for_Tegra/rootfs"
            )
        self.codename = codename[1]
        entries = map(HeaderParser().parsestr, root.read("var/lib/dpkg/status").split("\n\n"))
        self._packages = {
            entry["Package"]: entry["Architecture"]
            for entry in entries
            if entry.get("Status", "").endswith(" installed")
        }

    def system_for(self, board: Board) -> System:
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

    def require(self, packages: Sequence[str], what: str) -> None:
        if missing := " ".join(name for name in packages if name not in self._packages):
            raise UnderfootError(
                f"{self._name}: {what} needs {missing}, which this system lacks; use an image that has it, or boot "
                f"this one once with a network and run: sudo apt install --no-install-recommends {missing}"
            )


def running_board(root: Path) -> Board:
    model = FolderRoot(root).read("sys/firmware/devicetree/base/model").strip("\0\n")
    for board in profiles(Board).values():
        if re.search(board.recognised_by, model) if board.recognised_by else not model:
            return board
    raise UnderfootError(f"no profile is for {model}; name the nearest with --board: {', '.join(profiles(Board))}")
