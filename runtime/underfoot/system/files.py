"""Listing and writing files safely."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from underfoot.errors import UnderfootError

RESERVE_BYTES = 200 << 20  # or a twentieth of a small disk
RESERVE_FILES = 5000  # likewise
_DIGITS = re.compile(r"(\d+)")


def natural_order(path: str | Path) -> tuple[list[Any], str]:
    """A sort key, for paths or bare names, that puts frame2 before frame10."""
    name = path if isinstance(path, str) else path.name
    pieces: list[Any] = _DIGITS.split(name.casefold())
    pieces[1::2] = map(int, pieces[1::2])
    return pieces, name


def cache_home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))


def check_space(folder: Path) -> None:
    """Stop before the disk is full, since the rest of the vehicle needs it too."""
    total, _, free = shutil.disk_usage(folder)
    if free < min(RESERVE_BYTES, total // 20):
        raise UnderfootError(
            f"{folder}: the disk is full ({free >> 20} MB of {total >> 20} MB free); make room, or write elsewhere"
        )
    # Small files can use up a disk's inodes long before its bytes. Some file systems, and Windows, have no such count.
    if not hasattr(os, "statvfs"):
        return
    disk = os.statvfs(folder)
    if disk.f_favail < min(RESERVE_FILES, disk.f_files // 20):
        raise UnderfootError(
            f"{folder}: the disk is full (room for {disk.f_favail} more files); remove some, or write elsewhere"
        )


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` once the block has written all of it."""
    partial = path.with_name(f".{os.getpid()}-{hash(path.name):x}{path.suffix}")
    placed = False
    try:
        yield partial
        os.replace(partial, path)
        placed = True
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        if not placed:
            partial.unlink(missing_ok=True)


def cannot_write(path: Path, error: OSError) -> UnderfootError:
    """The error to show for a write that failed."""
    return UnderfootError(
        f"{path}: cannot write it ({error.strerror or error}); make room on the disk, or write elsewhere"
    )
