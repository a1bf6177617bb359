"""The file systems inside a disk image or on a card, edited without mounting them, and so without root."""

import os
import re
import shutil
import struct
import tempfile
from collections.abc import Sequence
from pathlib import Path

from underfoot import UnderfootError

from .installer import with_boot_lines
from .kit import file_sha256
from .store import run

SECTOR = 512
TOOLS = {"debugfs": "e2fsprogs", "e2fsck": "e2fsprogs", "mcopy": "mtools", "mdir": "mtools"}
# Debian leaves sbin off a user's path, and Homebrew does not link e2fsprogs.
FURTHER_PATH = "/usr/sbin:/sbin:/opt/homebrew/opt/e2fsprogs/sbin:/usr/local/opt/e2fsprogs/sbin"


def _tool(name: str) -> str:
    if found := shutil.which(name) or shutil.which(name, path=FURTHER_PATH):
        return found
    raise UnderfootError(
        f"{name} is not installed; run: sudo apt install {TOOLS[name]} (or brew install {TOOLS[name]})"
    )


def partitions(path: Path, name: str) -> list[tuple[int, int]]:
    """The start and size of each, in bytes, from an MBR or a GPT."""
    with path.open("rb") as disk:
        head, size = disk.read(2 * SECTOR).ljust(2 * SECTOR, b"\0"), disk.seek(0, os.SEEK_END)
        if head[SECTOR:].startswith(b"EFI PART"):
            table, count, step = struct.unpack_from("<QII", head, SECTOR + 72)
            disk.seek(min(table * SECTOR, size))
            entries = disk.read(min(count * step, 1 << 20))
            ends = [struct.unpack_from("<QQ", entries, at + 32) for at in range(0, len(entries) - 47, max(step, 48))]
            found = [(first, last + 1 - first) for first, last in ends if first]
        elif head[510:SECTOR] == b"\x55\xaa":
            found = [struct.unpack_from("<II", head, 454 + 16 * number) for number in range(4)]
        else:
            raise UnderfootError(f"{name}: expected a disk image, found no partition table; give the .img or .img.xz")
    if any(SECTOR * (start + sectors) > size for start, sectors in found):
        raise UnderfootError(f"{name}: the image ends before its last partition does; download it again")
    return [(SECTOR * start, SECTOR * sectors) for start, sectors in found if sectors]


class Image:
    """Its largest ext4 partition is the root."""

    def __init__(self, path: Path, name: str, scratch: Path) -> None:
        self.name, self._scratch = name, Path(tempfile.mkdtemp(dir=scratch))
        # Both tools read options from a file's name, so they only ever meet plain ones.
        (self._scratch / "disk").symlink_to(path.resolve())
        self._partitions = partitions(path, name)
        roots = [(size, start) for start, size in self._partitions if self._bytes(start + 1080, 2) == b"\x53\xef"]
        if not roots:
            raise UnderfootError(f"{name}: expected an ext4 root partition, found none; give the board's stock image")
        self._root_at = max(roots)[1]
        self._root = f"disk?offset={self._root_at}"

    def read(self, path: str) -> str:
        return self._run("debugfs", "-R", f"cat /{path}", self._root)

    def link_target(self, path: str) -> str:
        """Only of a link of under 60 bytes, which ext4 keeps in its inode."""
        found = re.search(r'Fast link dest: "(.*)"', self._run("debugfs", "-R", f"stat /{path}", self._root))
        return found[1] if found else ""

    def free_bytes(self) -> int:
        free, _, _, shift = struct.unpack("<4I", self._bytes(self._root_at + 1036, 16))
        return int(free * 1024 << shift)

    def put(self, source: Path, path: str, mode: int) -> None:
        for name in ("source", "copy"):
            (self._scratch / name).unlink(missing_ok=True)
        (self._scratch / "source").symlink_to(source.resolve())
        fields = [f"sif /{path} {field}" for field in (f"mode 0100{mode:o}", "uid 0", "gid 0")]
        self._edit(path, "write source", *fields, f"dump /{path} copy")
        # debugfs exits with 0 whatever happens.
        if not (self._scratch / "copy").exists() or file_sha256(self._scratch / "copy") != file_sha256(source):
            raise UnderfootError(f"{self.name}: /{path} does not read back as written; check the image and the disk")

    def link(self, path: str, target: str) -> None:
        if target not in self._edit(path, "symlink", f"stat /{path}", target=target).rpartition("debugfs:")[2]:
            raise UnderfootError(f"{self.name}: /{path} does not read back as written; check the image and the disk")

    def check(self) -> None:
        """A journal that waits to be replayed would undo our edits, or worse."""
        unfinished = struct.unpack("<I", self._bytes(self._root_at + 1120, 4))[0] & 4
        try:
            if unfinished:
                raise UnderfootError("it was not shut down cleanly")
            self._run("e2fsck", "-fn", self._root)
        except UnderfootError as error:
            if "newer version of e2fsck" in str(error):
                raise UnderfootError(
                    f"{self.name}: its file system has features that this computer's e2fsprogs does not know; "
                    "install e2fsprogs 1.47 or later, as Debian 12 and Ubuntu 24.04 have, or use an older image"
                ) from None
            raise UnderfootError(
                f"{self.name}: its root file system has errors ({error}); repair it with e2fsck, or write it again"
            ) from None

    def boot_partition(self) -> str:
        for start, _ in self._partitions:
            is_fat = b"FAT" in self._bytes(start, 90)
            if is_fat and "::/config.txt" in self._run("mdir", "-b", "-i", f"disk@@{start}").lower().splitlines():
                return f"disk@@{start}"
        raise UnderfootError(f"{self.name}: expected a boot partition with config.txt, found none; check --board")

    def add_boot_lines(self, lines: Sequence[str]) -> None:
        """Imager's settings are other files on that partition, and stay as they are."""
        copy, local = ("mcopy", "-n", "-o", "-i", self.boot_partition()), self._scratch / "config.txt"
        self._run(*copy, "::config.txt", local.name)
        local.write_bytes(wanted := with_boot_lines(local.read_bytes().decode("latin-1"), lines).encode("latin-1"))
        self._run(*copy, local.name, "::config.txt")
        self._run(*copy, "::config.txt", local.name)
        if local.read_bytes() != wanted:
            raise UnderfootError(f"{self.name}: config.txt does not read back as written; check the disk")

    def _edit(self, path: str, make: str, *then: str, target: str = "") -> str:
        folder, name = os.path.split(path)
        # mkdir on a folder that exists would leave an orphan behind.
        absent = "Inode:" not in self._run("debugfs", "-R", f"stat /{folder}", self._root)
        steps = [*[f"mkdir /{folder}"] * absent, f"cd /{folder}", f"rm {name}", f"{make} {name} {target}", *then]
        return self._run("debugfs", "-w", "-f", "-", self._root, input="\n".join(steps) + "\n")

    def _bytes(self, start: int, count: int) -> bytes:
        with (self._scratch / "disk").open("rb") as disk:
            disk.seek(start)
            return disk.read(count)

    def _run(self, tool: str, *arguments: str, **more: object) -> str:
        environment = os.environ | {"MTOOLS_SKIP_CHECK": "1", "LANGUAGE": "C"}  # we read their messages
        return run(_tool(tool), *arguments, cwd=self._scratch, env=environment, timeout=1800, **more)
