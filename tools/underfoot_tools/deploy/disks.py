"""Cards and image files: which may be erased, and copying onto them."""

import hashlib
import json
import lzma
import os
import shutil
import subprocess
import sys
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any

from tqdm import tqdm

from underfoot import UnderfootError
from underfoot_tools.firmware.programs import run

BLOCK = 4 << 20
XZ_MAGIC = b"\xfd7zXZ\0"
SYSTEM_MOUNTS = {"/", "/boot", "/boot/efi", "/boot/firmware", "/usr", "/var", "/home", "[SWAP]"}


def is_disk(path: Path) -> bool:
    """Whether it is a device or is meant for one, since a mistyped device must not become a file in /dev."""
    if path.exists():
        return path.is_block_device() or path.is_char_device()
    return path.resolve().parent == Path("/dev")


def is_compressed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(XZ_MAGIC)) == XZ_MAGIC


def describe_card(path: Path, needed: int = 0) -> str:
    """The card's name for people. Raises if it must not be written to, or holds fewer than `needed` bytes."""
    if sys.platform != "linux":
        raise UnderfootError("cards are written only on Linux; write an .img file, and put that on with Imager")
    columns = "PATH,TYPE,SIZE,VENDOR,MODEL,RO,RM,HOTPLUG,TRAN,MOUNTPOINTS"
    (disk,) = json.loads(run("lsblk", "--json", "--tree", "--bytes", "--output", columns, path))["blockdevices"]
    maker = " ".join((disk[key] or "").strip() for key in ("vendor", "model")).strip()
    name = f"{disk['path']} ({maker or 'no name'}, {int(disk['size']) / 1e9:.1f} GB)"
    mounts = set(_mounts(disk))
    removable = disk["rm"] or disk["hotplug"] or disk["tran"] == "usb"
    if disk["type"] != "disk":
        raise UnderfootError(f"{name}: expected a whole card, found a {disk['type']}; `lsblk` lists the disks")
    if mounts & SYSTEM_MOUNTS or not removable:
        raise UnderfootError(f"{name} is a system or built-in disk; name the card, which `lsblk` lists")
    if mounts:
        raise UnderfootError(f"{name} is mounted at {', '.join(sorted(mounts))}; unmount it first")
    if disk["ro"]:
        raise UnderfootError(f"{name} is read-only; check the card's lock")
    if int(disk["size"]) < max(needed, 1):
        raise UnderfootError(f"{name} is too small for the image's {needed / 1e9:.1f} GB; use a larger card")
    if not os.access(path, os.W_OK):
        raise UnderfootError(f"{name}: no permission to write to it; run this with sudo")
    return name


def _mounts(device: dict[str, Any]) -> Iterator[str]:
    yield from filter(None, device["mountpoints"])
    for child in device.get("children", ()):
        yield from _mounts(child)


def copy_image(source: Path, target: Path) -> None:
    """Copies an image, unpacked and with holes for its empty stretches."""
    empty = bytes(BLOCK)
    # Unbuffered, so that its position tells the progress even while another process reads it.
    with source.open("rb", buffering=0) as file, target.open("wb") as copy:
        blocks = _unpacked_blocks(file) if is_compressed(source) else _blocks(file)
        with closing(blocks), _bar("Copying", source.stat().st_size) as bar:
            try:
                for block in blocks:
                    if block == empty:
                        copy.seek(BLOCK, os.SEEK_CUR)
                    else:
                        copy.write(block)
                    bar.update(file.tell() - bar.n)
            except (lzma.LZMAError, EOFError):
                raise UnderfootError(f"{source}: the image is truncated or damaged; download it again") from None
        copy.truncate()


def _blocks(stream: IO[bytes]) -> Generator[bytes, None, None]:
    while block := stream.read(BLOCK):
        yield block


def _unpacked_blocks(file: IO[bytes]) -> Generator[bytes, None, None]:
    """Unpacking takes most of a flash's time. The xz program does it on every core, and Python's lzma on one."""
    if not shutil.which("xz"):
        with lzma.open(file) as stream:
            yield from _blocks(stream)
        return
    command = ["xz", "--decompress", "--threads=0"]
    with subprocess.Popen(command, stdin=file, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as xz:
        assert xz.stdout
        yield from _blocks(xz.stdout)
    if xz.returncode:
        raise lzma.LZMAError(f"xz exited with {xz.returncode}")


def write_card(image: Path, card: Path) -> None:
    """Writes an image over a card, and reads it back."""
    size = image.stat().st_size
    written = hashlib.sha256()
    found = hashlib.sha256()
    # With O_EXCL, Linux refuses a disk that has been mounted since it was checked.
    with image.open("rb") as source, open(os.open(card, os.O_RDWR | os.O_EXCL), "r+b") as disk:
        with _bar("Writing", size) as bar:
            while block := source.read(4 * BLOCK):
                disk.write(block)
                disk.flush()
                os.fsync(disk.fileno())
                written.update(block)
                bar.update(len(block))
        os.posix_fadvise(disk.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)  # read the card, not our own memory of it
        disk.seek(0)
        with _bar("Reading back", size) as bar:
            for start in range(0, size, BLOCK):
                block = disk.read(min(BLOCK, size - start))
                found.update(block)
                bar.update(len(block))
    if found.digest() != written.digest():
        raise UnderfootError(f"{card} does not read back as written; try another card or reader")


def _bar(activity: str, size: int) -> "tqdm[Any]":
    return tqdm(desc=activity, total=size, unit="B", unit_scale=True, mininterval=1)
