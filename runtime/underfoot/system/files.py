"""Listing and writing files safely."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from underfoot.errors import UnderfootError

RESERVE_BYTES = 200 << 20  # or a twentieth of a small disk
RESERVE_FILES = 5000  # likewise


def natural_order(path: Path) -> tuple[list[str | int], str]:
    """A sort key that puts frame2 before frame10."""
    pieces = re.split(r"(\d+)", path.name.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], path.name


def check_space(folder: Path) -> None:
    """Stop before the disk is full, since the rest of the vehicle needs it too."""
    total, _, free = shutil.disk_usage(folder)
    if free < min(RESERVE_BYTES, total // 20):
        raise UnderfootError(
            f"{folder}: the disk is full ({free >> 20} MB of {total >> 20} MB free); make room, or write elsewhere"
        )
    # Small files can use up a disk's inodes long before its bytes. Some file systems, and Windows, have no such count.
    disk = os.statvfs(folder) if hasattr(os, "statvfs") else None
    if disk and disk.f_favail < min(RESERVE_FILES, disk.f_files // 20):
        raise UnderfootError(
            f"{folder}: the disk is full (room for {disk.f_favail} more files); remove some, or write elsewhere"
        )


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` once the block has written all of it."""
    partial = path.with_name(f".{os.getpid()}-{hash(path.name):x}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        partial.unlink(missing_ok=True)


def cannot_write(path: Path, error: OSError) -> UnderfootError:
    return UnderfootError(
        f"{path}: cannot write it ({error.strerror or error}); make room on the disk, or write elsewhere"
    )
