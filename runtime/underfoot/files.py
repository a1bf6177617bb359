"""Listing and writing files safely."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import UnderfootError

RESERVE_BYTES = 200 << 20  # or a twentieth of a small disk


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


def check_writable(path: Path, overwrite: bool) -> None:
    """Refuse before the work starts, rather than after it."""
    if path.is_dir():
        raise UnderfootError(f"{path}: expected a file to write, found a folder; add a file name")
    if path.exists() and not overwrite:
        raise UnderfootError(f"{path} exists already; choose another name, or pass --overwrite")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise UnderfootError(f"{path.parent}: no permission to write here; choose another folder")
    check_space(path.parent)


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
