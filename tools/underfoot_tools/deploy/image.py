"""The file systems inside a disk image or on a card, edited without mounting them, and so without root."""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from underfoot import UnderfootError
from underfoot_tools.firmware.boot_config import with_boot_lines
from underfoot_tools.firmware.kit import file_sha256
from underfoot_tools.firmware.programs import run

from .partitions import Partition, partitions

TOOLS = {"debugfs": "e2fsprogs", "e2fsck": "e2fsprogs", "mcopy": "mtools", "mdir": "mtools"}
# Debian leaves sbin off a user's path, and Homebrew does not link e2fsprogs.
FURTHER_PATH = "/usr/sbin:/sbin:/opt/homebrew/opt/e2fsprogs/sbin:/usr/local/opt/e2fsprogs/sbin"

# Fields of ext4's superblock, in bytes from the partition's start, with their names in Linux.
SUPERBLOCK_AT = 1024
FREE_BLOCKS_AT = SUPERBLOCK_AT + 0x0C  # s_free_blocks_count_lo
BLOCK_SHIFT_AT = SUPERBLOCK_AT + 0x18  # s_log_block_size: a block has 1024 << this many bytes
MAGIC_AT = SUPERBLOCK_AT + 0x38  # s_magic
FEATURES_AT = SUPERBLOCK_AT + 0x60  # s_feature_incompat
EXT4_MAGIC = b"\x53\xef"
NEEDS_RECOVERY = 0x4  # among those features
FAT_HEADER_BYTES = 90  # they end with the file system's type


def _tool(name: str) -> str:
    if found := shutil.which(name) or shutil.which(name, path=FURTHER_PATH):
        return found
    raise UnderfootError(
        f"{name} is not installed; run: sudo apt install {TOOLS[name]} (or brew install {TOOLS[name]})"
    )


class Image:
    """A disk image or a card, as a `Root`. Its largest ext4 partition is the root."""

    def __init__(self, path: Path, name: str, scratch: Path) -> None:
        self.name = name
        self._scratch = Path(tempfile.mkdtemp(dir=scratch))
        # Both tools read options from a file's name, so they only ever meet plain ones.
        (self._scratch / "disk").symlink_to(path.resolve())
        self._partitions = partitions(path, name)
        candidates = list(filter(self._is_ext4, self._partitions))
        if not candidates:
            raise UnderfootError(f"{name}: expected an ext4 root partition, found none; give the board's stock image")
        self._root_at = max(candidates, key=lambda partition: (partition.size, partition.start)).start
        self._root = f"disk?offset={self._root_at}"

    def read(self, path: str) -> str:
        return self._ask(f"cat /{path}")

    def link_target(self, path: str) -> str:
        """Where a link leads, if that takes under 60 bytes, which ext4 keeps in the inode."""
        found = re.search(r'Fast link dest: "(.*)"', self._ask(f"stat /{path}"))
        return found[1] if found else ""

    def free_bytes(self) -> int:
        block_bytes = 1024 << self._superblock_field(BLOCK_SHIFT_AT)
        return self._superblock_field(FREE_BLOCKS_AT) * block_bytes

    def put(self, source: Path, path: str, mode: int) -> None:
        link = self._scratch / "source"
        copy = self._scratch / "copy"
        link.unlink(missing_ok=True)
        copy.unlink(missing_ok=True)
        link.symlink_to(source.resolve())
        steps = [
            f"write {link.name} {os.path.basename(path)}",
            f"set_inode_field /{path} mode 0100{mode:o}",
            f"set_inode_field /{path} uid 0",
            f"set_inode_field /{path} gid 0",
            f"dump /{path} {copy.name}",
        ]
        self._replace(path, steps)
        # debugfs exits with 0 whatever happens.
        if not copy.exists() or file_sha256(copy) != file_sha256(source):
            raise UnderfootError(f"{self.name}: /{path} does not read back as written; check the image and the disk")

    def link(self, path: str, target: str) -> None:
        output = self._replace(path, [f"symlink {os.path.basename(path)} {target}", f"stat /{path}"])
        last_answer = output.rpartition("debugfs:")[2]
        if target not in last_answer:
            raise UnderfootError(f"{self.name}: /{path} does not read back as written; check the image and the disk")

    def check(self) -> None:
        """Raises unless the root file system is sound."""
        try:
            # A journal that waits to be replayed would undo our edits, or worse.
            if self._superblock_field(FEATURES_AT) & NEEDS_RECOVERY:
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
        """The partition that holds config.txt, as mtools names it."""
        for partition in self._partitions:
            if b"FAT" not in self._bytes(partition.start, FAT_HEADER_BYTES):
                continue
            name = f"disk@@{partition.start}"
            if "::/config.txt" in self._run("mdir", "-b", "-i", name).lower().splitlines():
                return name
        raise UnderfootError(f"{self.name}: expected a boot partition with config.txt, found none; check --board")

    def add_boot_lines(self, lines: Sequence[str]) -> None:
        """Sets our lines in config.txt. Imager's settings are other files on that partition, and stay as they are."""
        mcopy = ("mcopy", "-n", "-o", "-i", self.boot_partition())
        local = self._scratch / "config.txt"
        self._run(*mcopy, "::config.txt", local.name)
        wanted = with_boot_lines(local.read_bytes(), lines)
        local.write_bytes(wanted)
        self._run(*mcopy, local.name, "::config.txt")
        self._run(*mcopy, "::config.txt", local.name)
        if local.read_bytes() != wanted:
            raise UnderfootError(f"{self.name}: config.txt does not read back as written; check the disk")

    def _replace(self, path: str, steps: list[str]) -> str:
        """Removes any old file of that path, runs debugfs's steps in its folder, and gives their output."""
        folder, name = os.path.split(path)
        script = [f"cd /{folder}", f"rm {name}", *steps]
        # mkdir on a folder that exists would leave an orphan behind.
        if "Inode:" not in self._ask(f"stat /{folder}"):
            script.insert(0, f"mkdir /{folder}")
        return self._run("debugfs", "-w", "-f", "-", self._root, input="\n".join(script) + "\n")

    def _ask(self, request: str) -> str:
        return self._run("debugfs", "-R", request, self._root)

    def _is_ext4(self, partition: Partition) -> bool:
        return self._bytes(partition.start + MAGIC_AT, len(EXT4_MAGIC)) == EXT4_MAGIC

    def _superblock_field(self, offset: int) -> int:
        return int.from_bytes(self._bytes(self._root_at + offset, 4), "little")

    def _bytes(self, start: int, count: int) -> bytes:
        with (self._scratch / "disk").open("rb") as disk:
            disk.seek(start)
            return disk.read(count)

    def _run(self, tool: str, *arguments: str, input: str | None = None) -> str:
        environment = os.environ | {"MTOOLS_SKIP_CHECK": "1", "LANGUAGE": "C"}  # we read their messages
        return run(_tool(tool), *arguments, input=input, cwd=self._scratch, env=environment, timeout=1800)
