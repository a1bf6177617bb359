"""Listing and writing files safely."""

import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from .errors import UnderfootError

RESERVE_BYTES = 200 << 20  # or a twentieth of a small disk
RESERVE_FILES = 5000  # likewise
_SURROGATE = "[\ud800-\udfff]"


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
def claimed(path: Path) -> Iterator[None]:
    """Keeps every other command off this path for the block. The system ends the claim if the process dies."""
    from filelock import FileLock, Timeout

    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise UnderfootError(f"{path.parent}: no permission to write here; choose another folder")
    lock = FileLock(_lock_of(path), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise UnderfootError(
            f"{path} is being written by another command; wait for it, or choose another name"
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):
            os.unlink(lock.lock_file)
        lock.release()


def _lock_of(path: Path) -> Path:
    return path.with_name(f".underfoot-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]}.lock")


@contextmanager
def claimed_file(path: Path, overwrite: bool) -> Iterator[None]:
    """For work that ends in writing this file. It refuses before the work starts, rather than after it."""
    if path.is_dir():
        raise UnderfootError(f"{path}: expected a file to write, found a folder; add a file name")
    with claimed(path):
        if path.exists() and not overwrite:
            raise UnderfootError(f"{path} exists already; choose another name, or pass --overwrite")
        check_space(path.parent)
        yield


@contextmanager
def claimed_folder(folder: Path) -> Iterator[None]:
    """For work that fills a new or empty folder. If it writes nothing, no new folder is left."""
    existed, inside = folder.exists(), folder / "contents"
    taken = UnderfootError(f"{folder} exists already, and may hold your work; choose a new folder")
    if existed and not folder.is_dir():
        raise taken
    try:
        with claimed(inside):
            if any(entry.name != _lock_of(inside).name for entry in folder.iterdir()):
                raise taken
            yield
    finally:
        if not existed:
            with suppress(OSError):
                folder.rmdir()


def _stamped_names(folder: Path, stem: str, suffix: str) -> Iterator[Path]:
    name = "_".join(filter(None, (stem, time.strftime("%Y-%m-%d_%H-%M-%S"))))
    return (folder / (f"{name}_{number}{suffix}" if number else f"{name}{suffix}") for number in count())


def stamped(folder: Path, stem: str = "", suffix: str = "") -> Path:
    """A name that is free now. A board with no clock battery starts each boot at much the same time."""
    return next(path for path in _stamped_names(folder, stem, suffix) if not path.exists())


@contextmanager
def new_stamped(folder: Path, stem: str = "", suffix: str = "") -> Iterator[Path]:
    """Makes an empty file, or with no suffix a folder, that nobody else can get. It goes again if it stays empty."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in _stamped_names(folder, stem, suffix):
        with suppress(FileExistsError):
            (path.touch if suffix else path.mkdir)(exist_ok=False)
            break
    try:
        yield path
    finally:
        with suppress(OSError):
            if not suffix:
                path.rmdir()
            elif not path.stat().st_size:
                path.unlink()
            folder.rmdir()


def is_text(name: str) -> bool:
    """False for a name with bytes that are not UTF-8, which Python holds as lone surrogates."""
    return re.search(_SURROGATE, name) is None


def printable(name: str) -> str:
    """For formats and libraries that take only UTF-8. Other bytes are written as in a URL, so names stay apart."""
    return re.sub(_SURROGATE, lambda found: f"%{ord(found[0]) & 0xFF:02X}", name)


def texts_within(value: Any) -> Any:
    """Plain data with `printable` applied to every string in it."""
    if isinstance(value, dict):
        return {texts_within(key): texts_within(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [texts_within(inner) for inner in value]
    return printable(value) if isinstance(value, str) else value


@contextmanager
def opencv_name(path: str | Path) -> Iterator[str]:
    """A name by which OpenCV can open the path within the block. Any that is not UTF-8 would crash it."""
    absolute = str(Path(path).absolute())  # so that FFmpeg takes no part of the name for a protocol
    if is_text(absolute):
        yield absolute
        return
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, "file" + printable(Path(path).suffix))
        link.symlink_to(absolute)
        yield str(link)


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
